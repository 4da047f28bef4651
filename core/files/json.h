/* Parsing JSON with Jansson, safely when memory is short. */
#ifndef CORE_JSON_H
#define CORE_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* As json_loadb, refusing duplicate keys. After NULL, either *out_of_memory is set or *error says
 * what is wrong with the text. */
json_t *parse_json(const char *text, size_t length, json_error_t *error, bool *out_of_memory);

#endif
