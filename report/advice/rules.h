/* What a rule is given, and how it answers. Each rule is one function, and one row of the table in advice.c.
 *
 * The profile may have been filtered or grouped, so a rule names no gathered row, and is silent where what it would add
 * up is no longer all there. */
#ifndef LIBPROF_ADVICE_RULES_H
#define LIBPROF_ADVICE_RULES_H

#include "report/advice/evidence.h"
#include "report/advice/finding.h"
#include "report/model/row_roles.h"
#include "report/model/stakes.h"

void rule_gpu_idle(const struct evidence *evidence, struct finding *finding);
void rule_launch_bound(const struct evidence *evidence, struct finding *finding);
void rule_tiny_kernels(const struct evidence *evidence, struct finding *finding);
void rule_blocking_copies(const struct evidence *evidence, struct finding *finding);
void rule_waiting_copy(const struct evidence *evidence, struct finding *finding);
void rule_needless_sync(const struct evidence *evidence, struct finding *finding);
void rule_kernel_builds(const struct evidence *evidence, struct finding *finding);
void rule_slow_first_call(const struct evidence *evidence, struct finding *finding);
void rule_long_tail(const struct evidence *evidence, struct finding *finding);
void rule_imbalance(const struct evidence *evidence, struct finding *finding);
void rule_idle_threads(const struct evidence *evidence, struct finding *finding);
void rule_waiting(const struct evidence *evidence, struct finding *finding);
void rule_data_loader(const struct evidence *evidence, struct finding *finding);
void rule_own_cost(const struct evidence *evidence, struct finding *finding);

#endif
