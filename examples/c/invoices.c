// A whole agent on libcurl:  invoices BASE_URL QUESTION,  with the key in ANTHROPIC_API_KEY.

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <toolturn.h>

// The two arguments that "%.*s" takes.
#define STR(text) (int)(text).len, (text).ptr

static const toolturn_tool tools[] = {{
    .name = "get_invoice",
    .description = "Fetch one invoice. Use when the user asks about an amount or a due date.",
    .input_schema = "{\"type\":\"object\",\"properties\":{\"id\":{\"type\":\"string\"}},"
                    "\"required\":[\"id\"]}",
}};

static void run_tool(toolturn_conversation *conversation, uint32_t handle) {
    toolturn_call call;
    toolturn_get_call(conversation, handle, &call);
    if (toolturn_json_is(toolturn_json_get(call.input, "id"), "inv_42")) {
        toolturn_answer(conversation, handle, toolturn_text("$120, due 1 May"), TOOLTURN_RESULT_OK);
    } else {
        toolturn_answer(conversation, handle, toolturn_text("No such invoice. Try inv_42."),
                        TOOLTURN_RESULT_ERROR);
    }
}

static void print(FILE *file, toolturn_escaped escaped) {
    // Decoding never makes valid text longer.
    size_t size = escaped.raw.len + 1;
    char *text = malloc(size);
    if (text) {
        toolturn_decode(escaped, text, size);
        fputs(text, file);
        fflush(file);
    }
    free(text);
}

static void show_events(toolturn_conversation *conversation) {
    toolturn_event event;
    while (toolturn_next_event(conversation, &event)) {
        if (event.type == TOOLTURN_EVENT_TEXT) {
            print(stdout, event.text);
        } else if (event.type == TOOLTURN_EVENT_CALL_RESULT) {
            printf("[%.*s %.*s: %.*s]\n", STR(event.call.name), STR(event.call.input.text),
                   STR(event.outcome));
        } else if (event.type == TOOLTURN_EVENT_RETRY) {
            printf("[%.*s: retry %u]\n", STR(event.failure.kind), (unsigned)event.retry);
        }
    }
}

struct transfer {
    CURL *curl;
    toolturn_conversation *conversation;
    uint32_t attempt;
    size_t sent;
    bool has_begun;
};

static size_t read_body(char *out, size_t size, size_t count, void *context) {
    struct transfer *t = context;
    size_t len = toolturn_read_body(t->conversation, t->attempt, t->sent, out, size * count);
    t->sent += len;
    return len;
}

static void begin_once(struct transfer *t) {
    long status = 0;
    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &status);
    if (t->has_begun || status == 0) {
        return;
    }
    static const char *const names[] = {"content-type",   "retry-after", "retry-after-ms",
                                        "x-should-retry", "date",        "request-id"};
    toolturn_header headers[sizeof names / sizeof *names];
    size_t count = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct curl_header *header;
        if (curl_easy_header(t->curl, names[i], 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
            headers[count].name = toolturn_cstr(names[i]);
            headers[count++].value = toolturn_cstr(header->value);
        }
    }
    toolturn_begin(t->conversation, t->attempt, (uint16_t)status, headers, count);
    t->has_begun = true;
}

static size_t take_response(char *bytes, size_t size, size_t count, void *context) {
    struct transfer *t = context;
    begin_once(t);
    toolturn_str rest = {bytes, size * count};
    size_t taken;
    while (rest.len > 0 &&
           toolturn_feed(t->conversation, t->attempt, rest, &taken) == TOOLTURN_OK) {
        rest = (toolturn_str){rest.ptr + taken, rest.len - taken};
        show_events(t->conversation);
    }
    // Returning less ends the transfer of an attempt that is over.
    return toolturn_get_request(t->conversation, t->attempt, NULL) ? size * count : 0;
}

static void post(struct transfer t, const char *base_url, const char *key) {
    toolturn_request request;
    toolturn_get_request(t.conversation, t.attempt, &request);

    char line[2048];
    snprintf(line, sizeof line, "x-api-key: %s", key);
    struct curl_slist *headers = curl_slist_append(NULL, line);
    for (size_t i = 0; i < request.header_count; i++) {
        toolturn_header header = request.headers[i];
        snprintf(line, sizeof line, "%.*s: %.*s", STR(header.name), STR(header.value));
        headers = curl_slist_append(headers, line);
    }
    snprintf(line, sizeof line, "%s%.*s", base_url, STR(request.path));
    curl_easy_setopt(t.curl, CURLOPT_URL, line);
    curl_easy_setopt(t.curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(t.curl, CURLOPT_POST, 1L);
    curl_easy_setopt(t.curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request.body_len);
    curl_easy_setopt(t.curl, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(t.curl, CURLOPT_READDATA, &t);
    curl_easy_setopt(t.curl, CURLOPT_WRITEFUNCTION, take_response);
    curl_easy_setopt(t.curl, CURLOPT_WRITEDATA, &t);
    // This loop does not poll while it blocks, so libcurl has to notice a silent server.
    curl_easy_setopt(t.curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(t.curl, CURLOPT_LOW_SPEED_TIME, 300L);

    CURLcode outcome = curl_easy_perform(t.curl);
    curl_slist_free_all(headers);
    begin_once(&t);
    if (outcome == CURLE_OK) {
        toolturn_end(t.conversation, t.attempt);
    } else {
        toolturn_fail(t.conversation, t.attempt, toolturn_cstr(curl_easy_strerror(outcome)));
    }
}

static uint64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void sleep_until(uint64_t ms) {
    struct timespec until = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static toolturn_step run(toolturn_conversation *conversation, const char *url, const char *key) {
    CURL *curl = curl_easy_init();
    toolturn_step step;
    do {
        toolturn_poll(conversation, now_ms(), &step);
        show_events(conversation);
        if (step.type == TOOLTURN_STEP_SEND) {
            post((struct transfer){curl, conversation, step.handle, 0, false}, url, key);
            show_events(conversation);
        } else if (step.type == TOOLTURN_STEP_CALL) {
            run_tool(conversation, step.handle);
        } else if (step.type == TOOLTURN_STEP_WAIT) {
            sleep_until(step.deadline_ms);
        }
    } while (step.type != TOOLTURN_STEP_DONE);
    curl_easy_cleanup(curl);
    return step;
}

static int refuse(toolturn_error error) {
    fprintf(stderr, "%.*s: %.*s %.*s\n", STR(error.name), STR(error.option), STR(error.text));
    return 2;
}

int main(int argc, char **argv) {
    const char *key = getenv("ANTHROPIC_API_KEY");
    if (argc != 3 || !key) {
        fputs("usage: ANTHROPIC_API_KEY=... invoices BASE_URL QUESTION\n", stderr);
        return 2;
    }
    toolturn_options options = toolturn_default_options();
    options.model = "claude-opus-5-5";
    options.tools = tools;
    options.tool_count = sizeof tools / sizeof *tools;

    static char config_memory[TOOLTURN_CONFIG_BYTES + 1 * TOOLTURN_TOOL_BYTES];
    static char memory[TOOLTURN_STATE_BYTES + 64 * 1024];
    const toolturn_config *config;
    toolturn_conversation *conversation;
    toolturn_error error;
    if (toolturn_config_init(config_memory, sizeof config_memory, &options, &config, &error) ||
        toolturn_init(memory, sizeof memory, config, &conversation, &error)) {
        return refuse(error);
    }
    if (toolturn_say(conversation, toolturn_text(argv[2]), false, NULL)) {
        return refuse(toolturn_last_error(conversation));
    }

    curl_global_init(CURL_GLOBAL_DEFAULT);
    toolturn_step done = run(conversation, argv[1], key);
    curl_global_cleanup();
    putchar('\n');
    if (done.stop == TOOLTURN_STOP_END_TURN) {
        return 0;
    }
    fprintf(stderr, "The run stopped with %.*s.\n", STR(done.stop_name));
    toolturn_failure failure;
    if (toolturn_get_failure(conversation, &failure)) {
        print(stderr, failure.message);
        fprintf(stderr, "; %.*s\n", STR(failure.advice));
    }
    return 1;
}
