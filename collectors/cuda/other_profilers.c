#include "collectors/cuda/other_profilers.h"

#include "collectors/cuda/cupti_search.h"
#include "collectors/cuda/state.h"

/* The others are part of their frameworks, so that their presence says nothing. If one is used, either it says that
 * CUPTI has refused it, or it takes libprof's records, and the count of launches without records says that. */
void other_profilers_warn(void)
{
    if (cupti_search_loaded("libproton"))
        cuda_services->warn("Proton cannot trace the GPU while libprof holds CUPTI. If the program uses it, set "
                            "LIBPROF_COLLECTORS=-cuda");
}
