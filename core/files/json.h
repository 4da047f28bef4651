/* Parsing JSON with Jansson, safely when memory is short. */
#ifndef CORE_JSON_H
#define CORE_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* As json_loadb, refusing duplicate keys and allowing NULs in values. After NULL, either
 * *out_of_memory is set or *error says what is wrong with the text. */
json_t *parse_json(const char *text, size_t length, json_error_t *error, bool *out_of_memory);

/* As json_string_value, but NULL also for a string that a NUL would cut short. */
const char *json_plain_string(const json_t *json);

#endif
