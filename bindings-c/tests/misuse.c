// Null, bad and wrong-order arguments: each is refused, and the conversation goes on.

#include "support.h"

enum { MEMORY = TOOLTURN_STATE_BYTES + 4096, CONFIG = TOOLTURN_CONFIG_BYTES + TOOLTURN_TOOL_BYTES };

static const toolturn_tool echo = {.name = "echo", .input_schema = "{\"type\":\"object\"}"};
static const toolturn_str null_bytes = {NULL, 3};
static const char reply[] = "{\"content\":[{\"type\":\"tool_use\",\"id\":\"a\",\"name\":\"echo\","
                            "\"input\":{}}],\"stop_reason\":\"tool_use\"}";

#define OK(call) CHECK((call) == TOOLTURN_OK)
#define BAD(call) CHECK((call) == TOOLTURN_BAD_ARGUMENT)

static bool says(toolturn_error error, const char *words) {
    return strstr(decoded((toolturn_escaped){error.text}).ptr, words);
}

static toolturn_options good_options(void) {
    toolturn_options options = toolturn_default_options();
    options.model = "m";
    options.stream = false;
    options.tools = &echo;
    options.tool_count = 1;
    return options;
}

// Both blocks start at an odd address.
static const toolturn_config *new_config(void) {
    toolturn_options options = good_options();
    const toolturn_config *config;
    OK(toolturn_config_init((char *)kept(CONFIG + 1) + 1, CONFIG, &options, &config, NULL));
    return config;
}

static toolturn_conversation *new_conversation(void) {
    toolturn_conversation *c;
    OK(toolturn_init((char *)kept(MEMORY + 1) + 1, MEMORY, new_config(), &c, NULL));
    return c;
}

static uint32_t expect_step(toolturn_conversation *c, toolturn_step_type type) {
    toolturn_step step;
    OK(toolturn_poll(c, 0, &step));
    CHECK(step.type == type);
    return step.handle;
}

static void expect_bad_option(toolturn_options options, const char *name, size_t tool) {
    const toolturn_config *config = NULL;
    toolturn_error error;
    CHECK(toolturn_config_init(kept(CONFIG), CONFIG, &options, &config, &error) ==
          TOOLTURN_BAD_OPTION);
    CHECK(!config && toolturn_is(error.option, name) && error.tool == tool && error.text.len > 0);
}

static void bad_options_are_named(void) {
    toolturn_options options = good_options();
    options.model = NULL;
    expect_bad_option(options, "model", SIZE_MAX);
    options = good_options();
    options.on_full = "grow";
    expect_bad_option(options, "on_full", SIZE_MAX);
    options = good_options();
    options.system = "\xff";
    expect_bad_option(options, "system", SIZE_MAX);
    options = good_options();
    options.prices = &(toolturn_prices){.input = -1};
    expect_bad_option(options, "prices", SIZE_MAX);
    options = good_options();
    options.tools = &(toolturn_tool){0};
    expect_bad_option(options, "", 0);
}

static void making_needs_memory_and_pointers(void) {
    toolturn_options options = good_options();
    const toolturn_config *config;
    toolturn_conversation *c;
    toolturn_error error;
    BAD(toolturn_config_init(kept(CONFIG), CONFIG, NULL, &config, &error));
    BAD(toolturn_config_init(kept(CONFIG), CONFIG, &options, NULL, NULL));
    CHECK(toolturn_config_init(NULL, CONFIG, &options, &config, NULL) == TOOLTURN_OUT_OF_SPACE);
    CHECK(toolturn_config_init(kept(9), 9, &options, &config, &error) == TOOLTURN_OUT_OF_SPACE);
    CHECK(error.needed == CONFIG);
    options.tools = NULL;
    BAD(toolturn_config_init(kept(CONFIG), CONFIG, &options, &config, NULL));

    BAD(toolturn_init(kept(MEMORY), MEMORY, NULL, &c, NULL));
    BAD(toolturn_init(kept(MEMORY), MEMORY, memset(kept(CONFIG), 0, CONFIG), &c, NULL));
    BAD(toolturn_init(kept(MEMORY), MEMORY, new_config(), NULL, NULL));
    CHECK(toolturn_init(NULL, MEMORY, new_config(), &c, NULL) == TOOLTURN_OUT_OF_SPACE);
    CHECK(toolturn_init(kept(9), 9, new_config(), &c, &error) == TOOLTURN_OUT_OF_SPACE);
    OK(toolturn_init(kept(error.needed), error.needed, new_config(), &c, &error));
}

static void every_function_refuses(toolturn_conversation *c) {
    toolturn_content hello = toolturn_text("Hello");
    toolturn_step step;
    toolturn_event event;
    char out[8] = "x";
    BAD(toolturn_last_error(c).code);
    BAD(toolturn_restore(c, hello.text));
    BAD(toolturn_import(c, hello.text));
    BAD(toolturn_configure(c, new_config()));
    BAD(toolturn_poll(c, 0, &step));
    BAD(toolturn_say(c, hello, false, NULL));
    BAD(toolturn_cancel(c));
    BAD(toolturn_compact(c, hello.text));
    BAD(toolturn_resume(c));
    BAD(toolturn_set_checkpoints(c, true));
    BAD(toolturn_saved(c));
    BAD(toolturn_force_choice(c));
    BAD(toolturn_seed(c, 1));
    BAD(toolturn_charge(c, (toolturn_usage){0}));
    BAD(toolturn_begin(c, 1, 200, NULL, 0));
    BAD(toolturn_feed(c, 1, hello.text, NULL));
    BAD(toolturn_feed_event(c, 1, hello.text));
    BAD(toolturn_end(c, 1));
    BAD(toolturn_fail(c, 1, hello.text));
    BAD(toolturn_answer(c, 0, hello, TOOLTURN_RESULT_OK));
    BAD(toolturn_defer(c, 0));
    BAD(toolturn_aborted(c, 0));
    BAD(toolturn_approve(c, 0));
    BAD(toolturn_hold(c, 0));
    BAD(toolturn_deny(c, 0, hello.text));
    BAD(toolturn_recover(c));
    BAD(toolturn_trim(c, 0, hello.text, NULL));
    BAD(toolturn_rewind(c, 0, NULL, NULL));
    BAD(toolturn_replace_result(c, hello.text, hello, TOOLTURN_RESULT_OK));
    CHECK(!toolturn_get_request(c, 1, NULL) && !toolturn_read_body(c, 1, 0, out, sizeof out));
    CHECK(!toolturn_get_call(c, 0, NULL) && !toolturn_find_call(c, hello.text, NULL));
    CHECK(!toolturn_pending(c, NULL, 0) && !toolturn_next_event(c, &event));
    CHECK(!toolturn_get_state(c, NULL) && !toolturn_get_failure(c, NULL));
    CHECK(!toolturn_reply_text(c, out, sizeof out) && out[0] == '\0');
    CHECK(!toolturn_read_snapshot(c, 0, out, 8) && !toolturn_read_messages(c, 0, out, 8));
}

static void bad_messages_change_nothing(toolturn_conversation *c) {
    toolturn_part parts[TOOLTURN_MAX_PARTS + 1] = {{.type = 99}};
    BAD(toolturn_say(c, (toolturn_content){.text = null_bytes}, false, NULL));
    BAD(toolturn_say(c, (toolturn_content){.text = {"x", (size_t)-1}}, false, NULL));
    BAD(toolturn_say(c, (toolturn_content){.part_count = 1}, false, NULL));
    BAD(toolturn_say(c, (toolturn_content){.parts = parts, .part_count = 1}, false, NULL));
    BAD(toolturn_say(c, (toolturn_content){{0}, parts, TOOLTURN_MAX_PARTS + 1}, false, NULL));
    CHECK(says(toolturn_last_error(c), "at most"));
    BAD(toolturn_trim(c, 0, toolturn_cstr("\xff"), NULL));
    CHECK(toolturn_say(c, toolturn_text(NULL), false, NULL) == TOOLTURN_BAD_CONTENT);

    toolturn_content large = {.text = {memset(kept(MEMORY), 'x', MEMORY), MEMORY}};
    CHECK(toolturn_say(c, large, false, NULL) == TOOLTURN_OUT_OF_SPACE);
    CHECK(toolturn_last_error(c).needed > MEMORY && toolturn_read_messages(c, 0, NULL, 0) == 2);
}

static void a_conversation_survives_misuse(void) {
    toolturn_conversation *c = new_conversation();
    toolturn_content done = toolturn_text("Done");
    CHECK(toolturn_resume(c) == TOOLTURN_NEEDS_MESSAGE &&
          toolturn_saved(c) == TOOLTURN_WRONG_ORDER);
    CHECK(toolturn_answer(c, 0, done, TOOLTURN_RESULT_OK) == TOOLTURN_UNKNOWN_CALL);
    CHECK(toolturn_rewind(c, 0, NULL, NULL) == TOOLTURN_UNKNOWN_MARK);
    BAD(toolturn_restore(c, null_bytes));
    CHECK(toolturn_restore(c, done.text) == TOOLTURN_BAD_SNAPSHOT);
    CHECK(toolturn_import(c, toolturn_cstr("[{\"role\":\"cat\"}]")) == TOOLTURN_BAD_HISTORY);
    BAD(toolturn_configure(c, NULL));
    bad_messages_change_nothing(c);

    OK(toolturn_say(c, toolturn_text("Hello"), false, NULL));
    CHECK(toolturn_import(c, toolturn_cstr("[]")) == TOOLTURN_WRONG_ORDER);
    BAD(toolturn_poll(c, 0, NULL));
    uint32_t attempt = expect_step(c, TOOLTURN_STEP_SEND);
    CHECK(!toolturn_read_body(c, attempt, 0, NULL, 9) &&
          !toolturn_read_body(c, attempt, -1, kept(9), 9));
    CHECK(toolturn_feed(c, attempt, done.text, NULL) == TOOLTURN_WRONG_ORDER);
    CHECK(says(toolturn_last_error(c), "`begin`") &&
          toolturn_end(c, attempt) == TOOLTURN_WRONG_ORDER);
    BAD(toolturn_begin(c, attempt, 200, NULL, 1));
    BAD(toolturn_begin(c, attempt, 200, &(toolturn_header){null_bytes, null_bytes}, 1));
    OK(toolturn_begin(c, attempt, 200, &(toolturn_header){done.text, toolturn_cstr("\xff")}, 1));
    CHECK(toolturn_begin(c, attempt, 200, NULL, 0) == TOOLTURN_WRONG_ORDER);
    CHECK(toolturn_trim(c, 0, done.text, NULL) == TOOLTURN_BUSY);
    BAD(toolturn_feed(c, attempt, null_bytes, NULL));
    BAD(toolturn_fail(c, attempt, null_bytes));
    OK(toolturn_feed(c, attempt + 1, done.text, NULL));
    OK(toolturn_feed(c, attempt, toolturn_cstr(reply), NULL));
    OK(toolturn_end(c, attempt));
    CHECK(!toolturn_next_event(c, NULL) && toolturn_pending(c, NULL, 5) == 1);

    toolturn_call call;
    CHECK(toolturn_get_call(c, expect_step(c, TOOLTURN_STEP_CALL), &call));
    BAD(toolturn_answer(c, call.handle, done, 99));
    BAD(toolturn_answer(c, call.handle, (toolturn_content){.text = call.input.text}, 0));
    CHECK(says(toolturn_last_error(c), "copy it first"));
    toolturn_part png = {TOOLTURN_PART_IMAGE, toolturn_cstr("\x89PNG"),
                         .media_type = toolturn_cstr("image/png")};
    OK(toolturn_answer(c, call.handle, (toolturn_content){.parts = &png, .part_count = 1}, 0));
    CHECK(toolturn_answer(c, call.handle, done, 0) == TOOLTURN_ALREADY_ANSWERED);

    char body[1024] = "";
    toolturn_read_body(c, expect_step(c, TOOLTURN_STEP_SEND), 0, body, sizeof body - 1);
    CHECK(strstr(body, "\"messages\":[{\"role\":\"user\",\"content\":\"Hello\"},"));
    CHECK(strstr(body, "\"data\":\"iVBORw==\""));
}

static void bytes_that_are_not_utf8_are_replaced(void) {
    toolturn_conversation *c = new_conversation();
    OK(toolturn_say(c, toolturn_text("caf\xe9\""), false, NULL));
    uint32_t attempt = expect_step(c, TOOLTURN_STEP_SEND);
    OK(toolturn_begin(c, attempt, 200, NULL, 0));
    OK(toolturn_feed(c, attempt, toolturn_cstr(reply), NULL));
    OK(toolturn_end(c, attempt));
    toolturn_content noise = {.text = {memset(kept(MEMORY), 0xff, MEMORY), MEMORY}};
    OK(toolturn_answer(c, expect_step(c, TOOLTURN_STEP_CALL), noise, TOOLTURN_RESULT_OK));

    char *messages = memset(kept(MEMORY), 0, MEMORY);
    toolturn_read_messages(c, 0, messages, MEMORY - 1);
    CHECK(strstr(messages, "caf\xef\xbf\xbd\\\"") && strstr(messages, "\xef\xbf\xbd\\n[... "));
    CHECK(!strchr(messages, 0xff) && is_set(json(messages)));
}

static void an_imported_call_with_no_result_is_closed(void) {
    toolturn_conversation *c = new_conversation();
    const char *messages =
        "[{\"role\":\"user\",\"content\":\"Hi\"},{\"role\":\"assistant\","
        "\"content\":[{\"type\":\"tool_use\",\"id\":\"a\",\"name\":\"echo\",\"input\":{}}]}]";
    OK(toolturn_import(c, toolturn_cstr(messages)));
    OK(toolturn_resume(c));
    char body[1024] = "";
    toolturn_read_body(c, expect_step(c, TOOLTURN_STEP_SEND), 0, body, sizeof body - 1);
    CHECK(strstr(body, "\"tool_use_id\":\"a\",\"is_error\":true,\"content\":\"Interrupted"));
}

int main(void) {
    bad_options_are_named();
    making_needs_memory_and_pointers();
    every_function_refuses(NULL);
    every_function_refuses(memset(kept(MEMORY), 0, MEMORY));
    every_function_refuses(memcpy(kept(MEMORY), new_conversation(), TOOLTURN_STATE_BYTES));
    a_conversation_survives_misuse();
    bytes_that_are_not_utf8_are_replaced();
    an_imported_call_with_no_result_is_closed();
    puts("misuse passed");
}
