#include "report/io/json_values.h"

bool values_real_to_count(double real, uint64_t *count)
{
    if (real < 0 || real >= 0x1p63 || real != (double)(json_int_t)real)
        return false;
    *count = (uint64_t)real;
    return true;
}

bool values_read_count(const json_t *value, uint64_t *count)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0) {
        *count = (uint64_t)json_integer_value(value);
        return true;
    }
    return json_is_real(value) && values_real_to_count(json_real_value(value), count);
}

json_t *values_integer(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

void values_set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, values_integer(number));
}

void values_set(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

char *values_dump(const json_t *value)
{
    return json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
}
