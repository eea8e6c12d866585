/* Lets other threads record under a call that hands work to them and waits for it. Hook code. */
#ifndef LIBPROF_LOANS_H
#define LIBPROF_LOANS_H

#include "preload/frames/thread_block.h"

struct loan;

/* Lends the node of an open call of the calling thread's, to whoever works on the object at the address `job`. Returns
 * NULL if too many are lent. */
struct loan *loans_offer(struct call_node *node, uintptr_t job);
/* By the lender, as that call ends. What the borrowers did is no longer its self time. */
void loans_withdraw(struct loan *loan);

/* A job is about to begin there, so any earlier one that it overlaps has ended. */
void loans_forget_jobs_at(uintptr_t job);

/* Whether any call is lent. */
bool loans_are_offered(void);

/* For a thread with no open frame. Until it gives the loan back, its calls stand under the call that is lent for the
 * job which holds the address `inside_job`. Returns NULL if there is none. */
struct loan *loans_borrow(struct thread *thread, uintptr_t inside_job);
void loans_give_back(struct thread *thread, struct loan *loan);

/* A worker of a team is told its node, which belongs to the current capture, and keeps it until it joins another team
 * or leaves. A thread with open frames, such as the one that started the team, is not affected. */
void loans_join_team(uint32_t node);
void loans_leave_team(void);

/* Returns whether the thread's calls now stand under its team's node, until it ends that work. The node's self time
 * stays as it is, because its own thread works too. */
bool loans_begin_work_for_team(void);
void loans_end_work_for_team(void);

#endif
