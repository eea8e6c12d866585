#include "report/io/format_json.h"
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile profile;
    char error[PROFILE_ERROR_SIZE];
    report_json_set_up();
    profile_init(&profile);
    exercise(&profile, report_read_json(&profile, (const char *)data, size, -1, error));
    return 0;
}
