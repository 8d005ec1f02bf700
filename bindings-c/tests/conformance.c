// conformance FILE...: replays scenarios of tests/conformance/, whose README gives their form.

#include "scenario.h"

#include <inttypes.h>

static toolturn_conversation *conversation;
static toolturn_options options;

// The step being played, and where its return value, events and error go.
static toolturn_json step;
static FILE *gives, *events;
static toolturn_error error;

static toolturn_json argument(const char *name) {
    return toolturn_json_get(step, name);
}

static bool does(const char *action) {
    return toolturn_json_is(argument("do"), action);
}

static bool succeeds(toolturn_code code, const toolturn_conversation *with) {
    if (code != TOOLTURN_OK) {
        error = toolturn_last_error(with);
        CHECK(error.code == code && error.text.len > 0);
    }
    return code == TOOLTURN_OK;
}

static const toolturn_config *make_config(const toolturn_options *wanted) {
    toolturn_options whole = with_extensions(*wanted);
    size_t size = TOOLTURN_CONFIG_BYTES + whole.tool_count * TOOLTURN_TOOL_BYTES;
    const toolturn_config *config = NULL;
    toolturn_config_init(kept(size), size, &whole, &config, &error);
    return config;
}

static toolturn_str from_hex(toolturn_str hex) {
    unsigned char *bytes = kept(hex.len / 2);
    for (size_t i = 0; i < hex.len / 2; i++) {
        bytes[i] = (unsigned char)strtol((char[]){hex.ptr[2 * i], hex.ptr[2 * i + 1], 0}, NULL, 16);
    }
    return (toolturn_str){(char *)bytes, hex.len / 2};
}

static void start(void) {
    toolturn_options wanted = toolturn_default_options();
    set_options(&wanted, argument("options"));
    const toolturn_config *config = make_config(&wanted);
    if (!config) {
        return;
    }
    size_t size = TOOLTURN_STATE_BYTES + 64 * 1024;
    toolturn_conversation *made;
    CHECK(toolturn_init(kept(size), size, config, &made, NULL) == TOOLTURN_OK);
    toolturn_code code = TOOLTURN_OK;
    if (does("restore")) {
        code = toolturn_restore(made, from_hex(text(argument("snapshot"))));
    } else if (is_set(argument("messages"))) {
        code = toolturn_import(made, text(argument("messages")));
    }
    if (succeeds(code, made)) {
        conversation = made;
        options = wanted;
    }
}

static toolturn_code configure(void) {
    toolturn_options wanted = options;
    set_options(&wanted, argument("changes"));
    const toolturn_config *config = make_config(&wanted);
    if (config && succeeds(toolturn_configure(conversation, config), conversation)) {
        options = wanted;
        if (is_set(toolturn_json_get(argument("changes"), "tool_choice"))) {
            return toolturn_force_choice(conversation);
        }
    }
    return TOOLTURN_OK;
}

static toolturn_content content(void) {
    toolturn_json given = argument("content");
    if (toolturn_json_string(given, NULL)) {
        return (toolturn_content){.text = text(given)};
    }
    toolturn_part *parts = kept(count(given) * sizeof *parts);
    size_t len = 0;
    EACH (key, block, given) {
        parts[len++] = (toolturn_part){.type = TOOLTURN_PART_BLOCK, .data = block.text};
    }
    return (toolturn_content){.parts = parts, .part_count = len};
}

static uint32_t status(void) {
    return toolturn_json_is(argument("status"), "error")     ? TOOLTURN_RESULT_ERROR
           : toolturn_json_is(argument("status"), "running") ? TOOLTURN_RESULT_RUNNING
                                                             : TOOLTURN_RESULT_OK;
}

static uint32_t call(void) {
    uint32_t handle = UINT32_MAX;
    toolturn_find_call(conversation, text(argument("call")), &handle);
    return handle;
}

static uint32_t attempt(void) {
    return (uint32_t)number(argument("attempt"));
}

static toolturn_code begin(void) {
    toolturn_header *headers = kept(count(argument("headers")) * sizeof *headers);
    size_t len = 0;
    EACH (name, value, argument("headers")) {
        headers[len++] = (toolturn_header){name.raw, text(value)};
    }
    return toolturn_begin(conversation, attempt(), (uint16_t)number(argument("status")), headers,
                          len);
}

static toolturn_code with_events(toolturn_code code) {
    if (code == TOOLTURN_OK) {
        write_events(events, conversation);
    }
    return code;
}

static toolturn_code feed(void) {
    toolturn_code code = TOOLTURN_OK;
    size_t taken = 0;
    for (toolturn_str rest = text(argument("data")); rest.len > 0 && code == TOOLTURN_OK;
         rest = (toolturn_str){rest.ptr + taken, rest.len - taken}) {
        code = with_events(toolturn_feed(conversation, attempt(), rest, &taken));
    }
    return code;
}

static toolturn_code poll(void) {
    toolturn_step next;
    CHECK(toolturn_poll(conversation, number(argument("now")), &next) == TOOLTURN_OK);
    write_step(gives, conversation, next);
    return with_events(TOOLTURN_OK);
}

static toolturn_code say(void) {
    uint32_t mark;
    toolturn_code code = toolturn_say(conversation, content(), flag(argument("interrupt")), &mark);
    if (code == TOOLTURN_OK) {
        fprintf(gives, "%" PRIu32, mark);
    }
    return code;
}

static toolturn_code trim(void) {
    bool dropped;
    toolturn_code code =
        toolturn_trim(conversation, number(argument("keep")), text(argument("summary")), &dropped);
    fputs(code != TOOLTURN_OK ? "" : dropped ? "true" : "false", gives);
    return code;
}

static void write_forgotten(void *out, const toolturn_forgotten *call) {
    toolturn_escaped inner;
    toolturn_str input =
        toolturn_json_string(call->input, &inner) ? decoded(inner) : call->input.text;
    fprintf(out, "%c{\"id\":\"%.*s\",\"name\":\"%.*s\",\"input\":%.*s}", ftell(out) ? ',' : '[',
            STR(call->id.raw), STR(call->name.raw), STR(input));
}

static toolturn_code go_back(void) {
    uint32_t mark = (uint32_t)number(argument("mark"));
    toolturn_code code = toolturn_rewind(conversation, mark, write_forgotten, gives);
    fputs(code != TOOLTURN_OK ? "" : ftell(gives) ? "]" : "[]", gives);
    return code;
}

// Reads in small pieces, as firmware would.
static toolturn_str read_all(size_t (*read)(const toolturn_conversation *, size_t, void *,
                                            size_t)) {
    size_t len = read(conversation, 0, NULL, 0);
    char *bytes = kept(len);
    for (size_t at = 0; at < len; at += 100) {
        CHECK(read(conversation, at, bytes + at, len - at < 100 ? len - at : 100) == len - at);
    }
    return (toolturn_str){bytes, len};
}

static void observe(void) {
    if (does("messages")) {
        write_string(gives, read_all(toolturn_read_messages));
    } else if (does("snapshot")) {
        toolturn_str snapshot = read_all(toolturn_read_snapshot);
        fputc('"', gives);
        for (size_t i = 0; i < snapshot.len; i++) {
            fprintf(gives, "%02x", (unsigned char)snapshot.ptr[i]);
        }
        fputc('"', gives);
    } else {
        toolturn_state state;
        CHECK(does("state") && toolturn_get_state(conversation, &state));
        fprintf(gives, "{\"context_tokens\":%" PRIu64 ",\"revision\":%" PRIu64 ",\"usage\":",
                state.context_tokens, state.revision);
        write_usage(gives, state.usage);
        fputc('}', gives);
    }
}

#define ON(action, code)                                                                           \
    if (toolturn_is(name, action)) {                                                               \
        return code;                                                                               \
    }

static toolturn_code play(void) {
    toolturn_conversation *c = conversation;
    toolturn_str name = text(argument("do")), reason = text(argument("reason"));
    toolturn_usage usage = {.input_tokens = number(argument("input_tokens")),
                            .output_tokens = number(argument("output_tokens"))};
    ON("new", (start(), TOOLTURN_OK))
    ON("restore", (start(), TOOLTURN_OK))
    ON("configure", configure())
    ON("say", say())
    ON("poll", poll())
    ON("begin", begin())
    ON("feed", feed())
    ON("feed_event", with_events(toolturn_feed_event(c, attempt(), text(argument("data")))))
    ON("end", with_events(toolturn_end(c, attempt())))
    ON("fail", with_events(toolturn_fail(c, attempt(), reason)))
    ON("answer", toolturn_answer(c, call(), content(), status()))
    ON("replace_result", toolturn_replace_result(c, text(argument("call")), content(), status()))
    ON("approve", toolturn_approve(c, call()))
    ON("hold", toolturn_hold(c, call()))
    ON("defer", toolturn_defer(c, call()))
    ON("aborted", toolturn_aborted(c, call()))
    ON("deny", toolturn_deny(c, call(), reason))
    ON("cancel", toolturn_cancel(c))
    ON("resume", toolturn_resume(c))
    ON("recover", toolturn_recover(c))
    ON("saved", toolturn_saved(c))
    ON("checkpoints", toolturn_set_checkpoints(c, flag(argument("on"))))
    ON("charge", toolturn_charge(c, usage))
    ON("compact", toolturn_compact(c, text(argument("instructions"))))
    ON("trim", trim())
    ON("rewind", go_back())
    observe();
    return TOOLTURN_OK;
}

static bool same_text(toolturn_str a, toolturn_str b) {
    return a.len == b.len && memcmp(a.ptr, b.ptr, a.len) == 0;
}

// Whether this member of `object` is one that only a host with an allocator has.
static bool needs_alloc(toolturn_json object, toolturn_str key) {
    if (toolturn_is(key, "requests") || toolturn_is(key, "tools")) {
        return is_set(toolturn_json_get(object, "input_tokens"));
    }
    return toolturn_is(key, "description") && is_set(toolturn_json_get(object, "kind"));
}

static bool same(toolturn_json expected, toolturn_json actual) {
    toolturn_json_type type = toolturn_json_type_of(expected);
    if (type != toolturn_json_type_of(actual)) {
        return false;
    }
    double a, b;
    if (!toolturn_json_int(expected, NULL) && toolturn_json_double(expected, &a)) {
        return toolturn_json_double(actual, &b) && a == b;
    }
    if (type < TOOLTURN_JSON_ARRAY) {
        return same_text(text(expected), text(actual));
    }
    toolturn_json_cursor items = toolturn_json_iterate(actual);
    size_t compared = 0;
    EACH (key, value, expected) {
        toolturn_json other = json("");
        if (type == TOOLTURN_JSON_ARRAY) {
            toolturn_json_next(&items, NULL, &other);
        } else if (needs_alloc(expected, key.raw)) {
            continue;
        } else {
            other = toolturn_json_get(actual, decoded(key).ptr);
        }
        if (!same(value, other)) {
            return false;
        }
        compared++;
    }
    return compared == count(actual);
}

static bool expect(const char *name, const char *actual) {
    if (same(argument(name), json(actual)) && (*actual == '\0') != is_set(argument(name))) {
        return true;
    }
    fprintf(stderr, "%s: expected %.*s\nbut got %s\n", name, STR(argument(name).text), actual);
    return false;
}

static bool passes_step(void) {
    char *given, *shown, code[32] = "";
    size_t given_len, shown_len;
    gives = open_memstream(&given, &given_len);
    events = open_memstream(&shown, &shown_len);
    error.code = TOOLTURN_OK;
    toolturn_code outcome = play();
    if (!succeeds(outcome, conversation) || error.code != TOOLTURN_OK) {
        snprintf(code, sizeof code, "\"%.*s\"", STR(error.name));
    }
    fputs(ftell(events) ? "]" : "", events);
    fclose(gives);
    fclose(events);
    shown[0] = shown_len ? '[' : '\0';
    bool passes = expect("error", code) && expect("gives", given) && expect("events", shown);
    free(given);
    free(shown);
    return passes;
}

// The file's JSON without the space between its tokens.
static toolturn_json read_compact(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    char *compact = kept((size_t)ftell(file));
    rewind(file);
    size_t len = 0;
    bool in_string = false, is_escaped = false;
    for (int byte; (byte = fgetc(file)) != EOF;) {
        in_string ^= byte == '"' && !is_escaped;
        is_escaped = byte == '\\' && !is_escaped;
        if (in_string || byte > ' ') {
            compact[len++] = (char)byte;
        }
    }
    fclose(file);
    return (toolturn_json){{compact, len}};
}

// The C library lacks `platform`, `tool_changes`, and the `repair` of imported messages.
static bool needs_allocator(toolturn_json scenario) {
    const char *whole = text(scenario).ptr;
    return is_set(toolturn_json_get(scenario, "needs")) &&
           (strstr(whole, "\"platform\":") || strstr(whole, "\"tool_changes\":") ||
            strstr(whole, "\"messages\":"));
}

int main(int argc, char **argv) {
    size_t files = 0, steps = 0;
    for (int i = 1; i < argc; i++) {
        toolturn_json scenario = read_compact(argv[i]);
        if (needs_allocator(scenario)) {
            printf("%s needs an allocator\n", argv[i]);
            continue;
        }
        size_t index = 0;
        EACH (key, next, toolturn_json_get(scenario, "steps")) {
            step = next;
            if (!passes_step()) {
                fprintf(stderr, "%s: step %zu failed\n", argv[i], index);
                return 1;
            }
            index++;
        }
        CHECK(index > 0);
        files++;
        steps += index;
    }
    printf("%zu scenarios of %zu steps passed\n", files, steps);
    return files == 0;
}
