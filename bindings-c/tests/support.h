// What the test programs share.

#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <toolturn.h>

#define STR(text) (int)(text).len, (text).ptr

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

// Runs a statement for each item of an array, or each member of an object.
#define EACH(key, value, json)                                                                     \
    toolturn_escaped key;                                                                          \
    toolturn_json value;                                                                           \
    for (toolturn_json_cursor cursor = toolturn_json_iterate(json);                                \
         toolturn_json_next(&cursor, &key, &value);)

// Memory of just this size, so that valgrind sees any overrun. It is freed at exit.
void *kept(size_t size);

toolturn_json json(const char *text);
bool is_set(toolturn_json value);
size_t count(toolturn_json list);
uint64_t number(toolturn_json value);
bool flag(toolturn_json value);
// A string's text, or the JSON of any other value; empty for null. A NUL follows it.
toolturn_str text(toolturn_json value);
toolturn_str decoded(toolturn_escaped escaped);

#endif
