#include "scenario.h"

#include <inttypes.h>

void write_string(FILE *out, toolturn_str plain) {
    fputc('"', out);
    for (size_t i = 0; i < plain.len; i++) {
        unsigned char byte = (unsigned char)plain.ptr[i];
        fprintf(out, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    fputc('"', out);
}

// Each of these writes a comma and a member, which is null where the library says "none".
static void raw(FILE *out, const char *key, toolturn_str value) {
    fprintf(out, ",\"%s\":%.*s", key, STR(value.len ? value : toolturn_cstr("null")));
}

static void optional(FILE *out, const char *key, toolturn_str escaped) {
    escaped.len ? (void)fprintf(out, ",\"%s\":\"%.*s\"", key, STR(escaped))
                : raw(out, key, escaped);
}

static void unless(FILE *out, const char *key, uint64_t value, uint64_t none) {
    fprintf(out, value == none ? ",\"%s\":null" : ",\"%s\":%" PRIu64, key, value);
}

void write_usage(FILE *out, toolturn_usage usage) {
    fprintf(out, "{\"input_tokens\":%" PRIu64, usage.input_tokens);
    unless(out, "output_tokens", usage.output_tokens, UINT64_MAX);
    unless(out, "cache_read_tokens", usage.cache_read_tokens, UINT64_MAX);
    unless(out, "cache_write_tokens", usage.cache_write_tokens, UINT64_MAX);
    fprintf(out, usage.has_cost ? ",\"cost\":%.17e}" : ",\"cost\":null}", usage.cost);
}

static void write_names(FILE *out, const toolturn_call *call) {
    optional(out, "id", call->id);
    optional(out, "name", call->name);
    optional(out, "toolset", call->toolset);
}

static void write_failure(FILE *out, const toolturn_failure *failure) {
    fprintf(out, ",\"error\":{\"message\":\"%.*s\"", STR(failure->message.raw));
    optional(out, "kind", failure->kind);
    optional(out, "error_type", failure->error_type.raw);
    optional(out, "request_id", failure->request_id.raw);
    unless(out, "status", failure->status, 0);
    unless(out, "retry_after_ms", failure->retry_after_ms, 0);
    unless(out, "needed", failure->needed, 0);
    if (failure->message_index == SIZE_MAX) {
        fputs(",\"location\":null}", out);
        return;
    }
    fprintf(out, ",\"location\":{\"message\":%zu", failure->message_index);
    unless(out, "block", failure->block_index, SIZE_MAX);
    optional(out, "call_id", failure->call_id);
    unless(out, "mark", failure->mark, UINT32_MAX);
    fputs("}}", out);
}

static void write_request(FILE *out, const toolturn_conversation *conversation, uint32_t attempt) {
    toolturn_request request;
    CHECK(toolturn_get_request(conversation, attempt, &request));
    optional(out, "path", request.path);
    for (size_t i = 0; i < request.header_count; i++) {
        fprintf(out, "%s\"%.*s\":\"%.*s\"", i ? "," : ",\"headers\":{",
                STR(request.headers[i].name), STR(request.headers[i].value));
    }
    char *body = kept(request.body_len);
    size_t at = 0, len;
    while ((len = toolturn_read_body(conversation, attempt, at, body + at, 100)) > 0) {
        at += len;
    }
    CHECK(at == request.body_len);
    fputs("},\"body\":", out);
    write_string(out, (toolturn_str){body, at});
}

static void write_pending(FILE *out, const toolturn_conversation *conversation) {
    size_t len = toolturn_pending(conversation, NULL, 0);
    toolturn_call *calls = kept(len * sizeof *calls);
    CHECK(toolturn_pending(conversation, calls, len) == len);
    fputs(",\"pending\":[", out);
    for (size_t i = 0; i < len; i++) {
        fprintf(out, "%s{\"handle\":%" PRIu32, i ? "," : "", calls[i].handle);
        write_names(out, &calls[i]);
        raw(out, "input", calls[i].input.text);
        optional(out, "state", calls[i].state);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_result(FILE *out, const toolturn_conversation *conversation, toolturn_step step) {
    static const char *const stops[] = {
        [TOOLTURN_STOP_END_TURN] = "end_turn",
        [TOOLTURN_STOP_STOP_SEQUENCE] = "stop_sequence",
        [TOOLTURN_STOP_NEEDS_APPROVAL] = "needs_approval",
        [TOOLTURN_STOP_NEEDS_RESULTS] = "needs_results",
        [TOOLTURN_STOP_MAX_TURNS] = "max_turns",
        [TOOLTURN_STOP_REPEATED_CALLS] = "repeated_calls",
        [TOOLTURN_STOP_TOKEN_BUDGET] = "token_budget",
        [TOOLTURN_STOP_COST_BUDGET] = "cost_budget",
        [TOOLTURN_STOP_DEADLINE] = "deadline",
        [TOOLTURN_STOP_MAX_TOKENS] = "max_tokens",
        [TOOLTURN_STOP_CONTEXT_WINDOW] = "context_window",
        [TOOLTURN_STOP_REFUSAL] = "refusal",
        [TOOLTURN_STOP_CANCELLED] = "cancelled",
        [TOOLTURN_STOP_OUT_OF_SPACE] = "out_of_space",
        [TOOLTURN_STOP_ERROR] = "error",
        [TOOLTURN_STOP_OTHER] = "other",
    };
    CHECK(toolturn_is(step.stop_name, stops[step.stop]));
    fprintf(out, ",\"result\":{\"stop\":\"%s\",\"text\":", stops[step.stop]);
    if (step.stop == TOOLTURN_STOP_NEEDS_APPROVAL || step.stop == TOOLTURN_STOP_NEEDS_RESULTS) {
        fputs("null", out);
    } else {
        size_t size = toolturn_reply_text(conversation, NULL, 0) + 1;
        char *reply = kept(size);
        write_string(out, (toolturn_str){reply, toolturn_reply_text(conversation, reply, size)});
    }
    toolturn_state state;
    CHECK(toolturn_get_state(conversation, &state));
    raw(out, "output", state.output.text);
    optional(out, "stop_reason", state.stop_reason.raw);
    raw(out, "stop_details", state.stop_details.text);
    fputs(",\"usage\":", out);
    write_usage(out, state.run_usage);
    write_pending(out, conversation);
    toolturn_failure failure;
    if (toolturn_get_failure(conversation, &failure)) {
        write_failure(out, &failure);
    } else {
        fputs(",\"error\":null", out);
    }
    fputc('}', out);
}

void write_step(FILE *out, const toolturn_conversation *conversation, toolturn_step step) {
    toolturn_call call;
    switch (step.type) {
    case TOOLTURN_STEP_SEND:
        fprintf(out, "{\"type\":\"send\",\"attempt\":%" PRIu32, step.handle);
        write_request(out, conversation, step.handle);
        break;
    case TOOLTURN_STEP_CALL:
    case TOOLTURN_STEP_REVIEW:
        CHECK(toolturn_get_call(conversation, step.handle, &call));
        fprintf(out,
                "{\"type\":\"%s\",\"input\":", step.type == TOOLTURN_STEP_CALL ? "call" : "review");
        write_string(out, call.input.text);
        write_names(out, &call);
        break;
    case TOOLTURN_STEP_CHECKPOINT:
        fputs("{\"type\":\"checkpoint\"", out);
        break;
    case TOOLTURN_STEP_ABORT_ATTEMPT:
        fprintf(out, "{\"type\":\"abort\",\"attempt\":%" PRIu32, step.handle);
        break;
    case TOOLTURN_STEP_ABORT_CALL:
        fprintf(out, "{\"type\":\"abort\",\"call\":%" PRIu32, step.handle);
        break;
    case TOOLTURN_STEP_WAIT:
        fputs("{\"type\":\"wait\"", out);
        unless(out, "deadline", step.deadline_ms, UINT64_MAX);
        break;
    case TOOLTURN_STEP_DONE:
        fputs("{\"type\":\"done\"", out);
        write_result(out, conversation, step);
    }
    fputc('}', out);
}

static void write_path(FILE *out, const toolturn_event *event) {
    fputs(",\"path\":[", out);
    for (size_t i = 0; i < event->path_len; i++) {
        fputs(i ? "," : "", out);
        if (event->path[i].index == SIZE_MAX) {
            fprintf(out, "\"%.*s\"", STR(event->path[i].key.raw));
        } else {
            fprintf(out, "%zu", event->path[i].index);
        }
    }
    fputc(']', out);
}

static void write_event(FILE *out, const toolturn_event *event) {
    static const char *const types[] = {"text",       "thinking",     "call_start",  "call_input",
                                        "call_ready", "call_running", "call_result", "block",
                                        "discard",    "retry",        "turn_end",    "other"};
    fprintf(out, ",{\"type\":\"%s\"", types[event->type]);
    switch (event->type) {
    case TOOLTURN_EVENT_CALL_INPUT:
        optional(out, "id", event->call.id);
        write_path(out, event);
        // fall through
    case TOOLTURN_EVENT_TEXT:
    case TOOLTURN_EVENT_THINKING:
        fprintf(out, ",\"text\":\"%.*s\"", STR(event->text.raw));
        break;
    case TOOLTURN_EVENT_CALL_READY:
        raw(out, "input", event->call.input.text);
        // fall through
    case TOOLTURN_EVENT_CALL_START:
    case TOOLTURN_EVENT_CALL_RUNNING:
        write_names(out, &event->call);
        break;
    case TOOLTURN_EVENT_CALL_RESULT:
        write_names(out, &event->call);
        optional(out, "status", event->outcome);
        fprintf(out, ",\"bytes\":%zu,\"duration_ms\":%" PRIu32 ",\"cut\":%s", event->bytes,
                event->duration_ms, event->cut ? "true" : "false");
        break;
    case TOOLTURN_EVENT_BLOCK:
        raw(out, "block", event->block.text);
        break;
    case TOOLTURN_EVENT_RETRY:
        write_failure(out, &event->failure);
        fprintf(out, ",\"retry\":%" PRIu32 ",\"delay_ms\":%" PRIu32, event->retry, event->delay_ms);
        break;
    case TOOLTURN_EVENT_TURN_END:
        optional(out, "stop_reason", event->text.raw);
        fputs(",\"usage\":", out);
        write_usage(out, event->usage);
        break;
    }
    fputc('}', out);
}

void write_events(FILE *out, toolturn_conversation *conversation) {
    static toolturn_event_type latest;
    toolturn_event event;
    while (toolturn_next_event(conversation, &event)) {
        if (ftell(out) > 0 && event.type == latest && event.type <= TOOLTURN_EVENT_THINKING) {
            // Neighbours are joined, by writing on over the earlier one's closing quote and brace.
            fseek(out, -2, SEEK_CUR);
            fprintf(out, "%.*s\"}", STR(event.text.raw));
        } else {
            write_event(out, &event);
        }
        latest = event.type;
    }
}
