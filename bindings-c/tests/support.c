#include "support.h"

static void **blocks;
static size_t block_count;

static void free_blocks(void) {
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    free(blocks);
}

void *kept(size_t size) {
    if (!blocks) {
        atexit(free_blocks);
    }
    if (block_count % 1024 == 0) {
        CHECK(blocks = realloc(blocks, (block_count + 1024) * sizeof *blocks));
    }
    return blocks[block_count++] = malloc(size);
}

toolturn_json json(const char *text) {
    return (toolturn_json){toolturn_cstr(text)};
}

bool is_set(toolturn_json value) {
    return toolturn_json_type_of(value) > TOOLTURN_JSON_NULL;
}

size_t count(toolturn_json list) {
    size_t items = 0;
    EACH (key, item, list) {
        items++;
    }
    return items;
}

uint64_t number(toolturn_json value) {
    int64_t whole = 0;
    CHECK(toolturn_json_int(value, &whole) || !is_set(value));
    return (uint64_t)whole;
}

bool flag(toolturn_json value) {
    bool is_true = false;
    return toolturn_json_bool(value, &is_true) && is_true;
}

toolturn_str decoded(toolturn_escaped escaped) {
    size_t len = toolturn_decode(escaped, NULL, 0);
    char *plain = kept(len + 1);
    CHECK(toolturn_decode(escaped, plain, len + 1) == len);
    return (toolturn_str){plain, len};
}

toolturn_str text(toolturn_json value) {
    toolturn_escaped escaped;
    if (toolturn_json_string(value, &escaped)) {
        return decoded(escaped);
    }
    size_t len = is_set(value) ? value.text.len : 0;
    char *copy = memcpy(kept(len + 1), value.text.ptr, len);
    copy[len] = '\0';
    return (toolturn_str){copy, len};
}
