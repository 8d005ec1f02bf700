// toolturn's C library, on the libcurl transport of the example.

#define main example_main
#include "../../../examples/c/invoices.c"
#undef main

#include <inttypes.h>
#include <string.h>

#define TOOL(NAME, SCHEMA)                                                                         \
    { .name = NAME, .description = "A tool.", .input_schema = SCHEMA }
#define NO_INPUT "{\"type\":\"object\"}"

static const toolturn_tool offered[] = {
    TOOL("get_order", "{\"type\":\"object\",\"properties\":{\"id\":{\"type\":\"integer\"}},"
                      "\"required\":[\"id\"]}"),
    TOOL("fail", NO_INPUT),
    TOOL("dump", NO_INPUT),
    TOOL("clip", NO_INPUT),
    TOOL("hang", NO_INPUT),
    {.definition = "{\"type\":\"computer_toolset_20260801\"}"},
    {.server = "{\"type\":\"web_search_20250305\",\"name\":\"web_search\"}"},
};

// Each report starts a line of its own, since the example's transport prints the model's text.
static void serve(toolturn_conversation *conversation, uint32_t handle) {
    static char text[5000001];
    toolturn_call call;
    toolturn_get_call(conversation, handle, &call);
    printf("\nran %.*s", STR(call.toolset.len ? toolturn_cstr("click") : call.name));
    int64_t id;
    text[0] = '\0';
    if (toolturn_json_int(toolturn_json_get(call.input, "id"), &id)) {
        printf(" %" PRId64, id);
        sprintf(text, "Order %" PRId64 " has shipped.", id);
    } else if (toolturn_is(call.name, "dump")) {
        for (size_t at = 0; at + 1 < sizeof text; at += 10) {
            strcpy(text + at, "log line.\n");
        }
    } else if (toolturn_is(call.name, "clip")) {
        strcpy(text, "Thanks \xED\xA0\xBD");
    }
    putchar('\n');
    if (toolturn_is(call.name, "hang")) {
        toolturn_cancel(conversation);
    } else {
        bool has_failed = toolturn_is(call.name, "fail");
        toolturn_answer(conversation, handle, toolturn_text(text),
                        has_failed ? TOOLTURN_RESULT_ERROR : TOOLTURN_RESULT_OK);
    }
}

static toolturn_step ask(toolturn_conversation *conversation, CURL *curl, const char *prompt) {
    toolturn_step step;
    toolturn_say(conversation, toolturn_text(prompt), false, NULL);
    do {
        toolturn_poll(conversation, now_ms(), &step);
        if (step.type == TOOLTURN_STEP_SEND) {
            post((struct transfer){curl, conversation, step.handle, 0, false},
                 getenv("ANTHROPIC_BASE_URL"), getenv("ANTHROPIC_API_KEY"));
        } else if (step.type == TOOLTURN_STEP_CALL) {
            serve(conversation, step.handle);
        } else if (step.type == TOOLTURN_STEP_ABORT_CALL) {
            toolturn_aborted(conversation, step.handle);
        } else if (step.type == TOOLTURN_STEP_WAIT) {
            sleep_until(step.deadline_ms);
        }
    } while (step.type != TOOLTURN_STEP_DONE);
    return step;
}

int main(void) {
    toolturn_options options = toolturn_default_options();
    options.model = "claude-opus-5-5";
    options.tools = offered;
    options.tool_count = sizeof offered / sizeof *offered;

    // Room for the whole of the 5 MB result, so that it is not the buffer that cuts it.
    static char config_memory[TOOLTURN_CONFIG_BYTES + 8 * TOOLTURN_TOOL_BYTES], memory[16 << 20];
    const toolturn_config *config;
    toolturn_conversation *conversation;
    toolturn_error error;
    if (toolturn_config_init(config_memory, sizeof config_memory, &options, &config, &error) ||
        toolturn_init(memory, sizeof memory, config, &conversation, &error)) {
        return refuse(error);
    }

    CURL *curl = curl_easy_init();
    toolturn_step done = ask(conversation, curl, "Where is my order?");
    if (done.stop == TOOLTURN_STOP_CANCELLED) {
        done = ask(conversation, curl, "Go on.");
    }
    curl_easy_cleanup(curl);
    if (done.stop == TOOLTURN_STOP_END_TURN) {
        char answer[256];
        toolturn_reply_text(conversation, answer, sizeof answer);
        printf("\nanswer %s\n", answer);
    } else {
        printf("\nstop %.*s\n", STR(done.stop_name));
    }
    return 0;
}
