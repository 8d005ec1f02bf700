// Plays the workloads that main.py asks for. workloads.py describes their fields.

#include "support.h"
#include <time.h>

#define FIELD(name) toolturn_json_get(fields, name)
#define OK(call) CHECK((call) == TOOLTURN_OK)

enum { ROOM = 64 << 20 };
static char memory[ROOM], scratch[ROOM], config_memory[1 << 20];

struct reply {
    toolturn_str *chunks;
    size_t count;
};

static struct {
    toolturn_str job, follows, answer, shown, history, snapshot;
    toolturn_options options;
    toolturn_content result;
    struct reply *replies;
    toolturn_str *inputs;
    size_t reply_count, input_count, sent, saves, count, room;
    bool is_fresh;
} work;

// What one conversation has done so far.
static struct seen { size_t requests, inputs, shown, sent, saves; } seen;

static const toolturn_config *config;
static toolturn_conversation *conversation;

static toolturn_str read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t len = fread(scratch, 1, ROOM, file);
    fclose(file);
    return (toolturn_str){memcpy(kept(len), scratch, len), len};
}

static struct reply reply_of(toolturn_json fields) {
    struct reply reply = { kept(count(FIELD("ends")) * sizeof *reply.chunks), 0 };
    const char *body = text(FIELD("body")).ptr;
    size_t start = 0;
    EACH (key, end, FIELD("ends")) {
        reply.chunks[reply.count++] = (toolturn_str){body + start, number(end) - start};
        start = number(end);
    }
    return reply;
}

static toolturn_options options_of(toolturn_json fields) {
    toolturn_options options = toolturn_default_options();
    toolturn_tool *tools = kept(count(FIELD("tools")) * sizeof *tools);
    toolturn_tool tool = {
        .description = "Look something up. Use when the user asks about it.",
        .input_schema = text(FIELD("schema")).ptr
    };
    EACH (key, name, FIELD("tools")) {
        tool.name = text(name).ptr;
        tools[options.tool_count++] = tool;
    }
    options.model = "claude-opus-5-5";
    options.tools = tools;
    options.max_turns = 10000;
    options.stream = flag(FIELD("streams"));
    return options;
}

static void load(toolturn_json fields) {
    memset(&work, 0, sizeof work);
    work.job = text(FIELD("job"));
    work.follows = text(FIELD("follows"));
    work.answer = text(FIELD("answer"));
    work.shown = text(FIELD("shown"));
    work.history = text(FIELD("history"));
    work.options = options_of(fields);
    work.sent = number(FIELD("sent"));
    work.saves = number(FIELD("saves"));
    work.count = number(FIELD("count"));
    // `toolturn_init` clears its memory, so a small workload must not get that of a large one.
    work.room = (64 << 10) + 3 * (fields.text.len + work.sent);
    work.is_fresh = flag(FIELD("fresh"));
    work.result.text = text(FIELD("result"));
    if (text(FIELD("image")).len > 0) {
        static toolturn_part image = {.type = TOOLTURN_PART_IMAGE};
        image.data = read_file(text(FIELD("image")).ptr);
        image.media_type = toolturn_cstr("image/png");
        work.result = (toolturn_content){.parts = &image, .part_count = 1};
    }
    work.replies = kept(count(FIELD("replies")) * sizeof *work.replies);
    EACH (index, reply, FIELD("replies")) {
        work.replies[work.reply_count++] = reply_of(reply);
    }
    work.inputs = kept(count(FIELD("inputs")) * sizeof *work.inputs);
    EACH (key, input, FIELD("inputs")) {
        work.inputs[work.input_count++] = text(input);
    }
}

static void configure(void) {
    OK(toolturn_config_init(config_memory, sizeof config_memory, &work.options, &config, NULL));
}

static void start_empty(void) {
    OK(toolturn_init(memory, work.room, config, &conversation, NULL));
}

static toolturn_str take_snapshot(void) {
    return (toolturn_str){scratch, toolturn_read_snapshot(conversation, 0, scratch, ROOM)};
}

static bool scratch_is(size_t len, toolturn_str expected) {
    return len == expected.len && memcmp(scratch, expected.ptr, len) == 0;
}

static void exchange(uint32_t attempt) {
    seen.sent += toolturn_read_body(conversation, attempt, 0, scratch, ROOM);
    const char *type = work.options.stream ? "text/event-stream" : "application/json";
    toolturn_header header = {toolturn_cstr("content-type"), toolturn_cstr(type)};
    OK(toolturn_begin(conversation, attempt, 200, &header, 1));
    toolturn_event_type shown =
        toolturn_is(work.follows, "text") ? TOOLTURN_EVENT_TEXT : TOOLTURN_EVENT_CALL_INPUT;
    CHECK(seen.requests < work.reply_count);
    struct reply reply = work.replies[seen.requests++];
    for (size_t i = 0; i < reply.count; i++) {
        for (toolturn_str rest = reply.chunks[i]; rest.len > 0;) {
            size_t taken = rest.len;
            OK(toolturn_feed(conversation, attempt, rest, work.follows.len ? &taken : NULL));
            rest = (toolturn_str){rest.ptr + taken, rest.len - taken};
            toolturn_event event;
            while (work.follows.len && toolturn_next_event(conversation, &event)) {
                if (event.type == shown) {
                    seen.shown +=
                        toolturn_decode(event.text, scratch + seen.shown, ROOM - seen.shown);
                }
            }
        }
    }
    // A workload that is followed shows all of it in its first reply.
    CHECK(seen.requests > 1 || scratch_is(seen.shown, work.shown));
    OK(toolturn_end(conversation, attempt));
}

static void run_tool(uint32_t handle) {
    toolturn_call call;
    toolturn_escaped input;
    CHECK(toolturn_get_call(conversation, handle, &call) && seen.inputs < work.input_count);
    CHECK(toolturn_json_string(toolturn_json_get(call.input, "text"), &input));
    CHECK(scratch_is(toolturn_decode(input, scratch, ROOM), work.inputs[seen.inputs++]));
    OK(toolturn_answer(conversation, handle, work.result, TOOLTURN_RESULT_OK));
}

static void converse(void) {
    seen = (struct seen){0};
    OK(toolturn_set_checkpoints(conversation, work.saves > 0));
    OK(toolturn_say(conversation, toolturn_text("Do the job."), false, NULL));
    toolturn_step step;
    while (toolturn_poll(conversation, 0, &step) == TOOLTURN_OK &&
           step.type != TOOLTURN_STEP_DONE) {
        if (step.type == TOOLTURN_STEP_SEND) {
            exchange(step.handle);
        } else if (step.type == TOOLTURN_STEP_CALL) {
            run_tool(step.handle);
        } else {
            CHECK(step.type == TOOLTURN_STEP_CHECKPOINT);
            seen.saves += take_snapshot().len > 0;
            OK(toolturn_saved(conversation));
        }
    }
    CHECK(step.stop == TOOLTURN_STOP_END_TURN);
    CHECK(scratch_is(toolturn_reply_text(conversation, scratch, ROOM), work.answer));
    CHECK(seen.requests == work.reply_count && seen.inputs == work.input_count);
    CHECK(seen.sent >= work.sent && seen.saves >= work.saves);
}

static void do_job(void) {
    toolturn_str snapshot = toolturn_is(work.job, "snapshot") ? take_snapshot() : work.snapshot;
    if (work.is_fresh) {
        configure();
    }
    start_empty();
    if (toolturn_is(work.job, "run")) {
        converse();
    } else if (toolturn_is(work.job, "import")) {
        OK(toolturn_import(conversation, work.history));
    } else {
        OK(toolturn_restore(conversation, snapshot));
    }
    if (toolturn_is(work.job, "trim")) {
        OK(toolturn_trim(conversation, 1, toolturn_cstr(""), NULL));
    }
}

static double cpu_ms(void) {
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

int main(void) {
    double budget;
    char path[4096];
    while (scanf("%lf %4095[^\n]", &budget, path) == 2) {
        load((toolturn_json){read_file(path)});
        configure();
        start_empty();
        OK(toolturn_import(conversation, work.history));
        size_t len = take_snapshot().len;
        work.snapshot = (toolturn_str){memcpy(kept(len), scratch, len), len};

        double start = cpu_ms(), jobs = 0;
        for (; cpu_ms() - start < budget; jobs++) {
            do_job();
        }
        printf("%f\n", (cpu_ms() - start) / jobs);

        toolturn_json messages = {
            {scratch, toolturn_read_messages(conversation, 0, scratch, ROOM)}};
        CHECK(toolturn_is(work.job, "run") || count(messages) == work.count);
        fflush(stdout);
    }
}
