// Reading JSON and text.

#include "support.h"

static void fields_have_types(void) {
    toolturn_json input = json(" {\"on\":true,\"n\":-7,\"x\":2.5,\"s\":\"a\\u00e9\",\"z\":null} ");
    bool on = false;
    int64_t n = 0;
    double x = 0;
    CHECK(toolturn_json_bool(toolturn_json_get(input, "on"), &on) && on);
    CHECK(toolturn_json_int(toolturn_json_get(input, "n"), &n) && n == -7);
    CHECK(toolturn_json_double(toolturn_json_get(input, "x"), &x) && x == 2.5);
    CHECK(toolturn_json_is(toolturn_json_get(input, "s"), "a\xc3\xa9"));
    CHECK(toolturn_json_type_of(toolturn_json_get(input, "z")) == TOOLTURN_JSON_NULL);
    CHECK(toolturn_json_type_of(toolturn_json_get(input, "no")) == TOOLTURN_JSON_ABSENT);

    CHECK(!toolturn_json_int(toolturn_json_get(input, "x"), &n));
    CHECK(!toolturn_json_int(json("9223372036854775808"), &n) && n == -7);
    CHECK(!toolturn_json_double(toolturn_json_get(input, "s"), &x));
    CHECK(!toolturn_json_string(toolturn_json_get(input, "n"), NULL));
}

static void lists_are_walked(void) {
    uint64_t sum = 0;
    EACH (key, item, toolturn_json_get(json("{\"a\":[1, 20 ,300]}"), "a")) {
        CHECK(key.raw.len == 0);
        sum += number(item);
    }
    CHECK(sum == 321 && count(json("{\"a\":[1,2],\"b\":{}}")) == 2 && count(json("7")) == 0);
}

static void what_is_not_json_is_absent(void) {
    toolturn_json bad[] = {json("{\"a\":1"), json("nul"), {{NULL, 0}}, {{NULL, 5}}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        CHECK(toolturn_json_type_of(bad[i]) == TOOLTURN_JSON_ABSENT);
        CHECK(toolturn_json_get(bad[i], "a").text.len == 0 && count(bad[i]) == 0);
    }
    CHECK(toolturn_json_get(json("{\"\":1}"), NULL).text.len == 0);
    CHECK(!toolturn_json_is(json("\"\""), NULL));
    CHECK(!toolturn_json_next(NULL, NULL, NULL));
    CHECK(!toolturn_json_next(&(toolturn_json_cursor){{0}}, NULL, NULL));
}

static void text_is_cut_between_characters(void) {
    toolturn_escaped escaped = {toolturn_cstr("a\\ud83d\\ude00\\nb")};
    const char *fitting[] = {"", "a", "a", "a", "a", "a\xf0\x9f\x98\x80", "a\xf0\x9f\x98\x80\n"};
    for (size_t size = 1; size <= sizeof fitting / sizeof *fitting; size++) {
        char *out = kept(size);
        CHECK(toolturn_decode(escaped, out, size) == 7 && strcmp(out, fitting[size - 1]) == 0);
    }
    CHECK(toolturn_decode(escaped, NULL, 9) == 7 && toolturn_decode(escaped, kept(0), 0) == 7);
    CHECK(toolturn_is(decoded((toolturn_escaped){toolturn_cstr("\xff")}), "\xef\xbf\xbd"));
}

int main(void) {
    fields_have_types();
    lists_are_walked();
    what_is_not_json_is_absent();
    text_is_cut_between_characters();
    puts("getters passed");
}
