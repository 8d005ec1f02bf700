#include "scenario.h"

static const char *string(toolturn_json value) {
    return is_set(value) ? text(value).ptr : NULL;
}

static double real(toolturn_json value) {
    double amount = 0;
    CHECK(toolturn_json_double(value, &amount) || !is_set(value));
    return amount;
}

// Reads the member `key` into the field of that name, and goes on to the next.
#define FIELD(target, field, read)                                                                 \
    if (toolturn_is(key.raw, #field)) {                                                            \
        (target)->field = read(value);                                                             \
        continue;                                                                                  \
    }

static const char *approval(toolturn_json value) {
    return toolturn_json_bool(value, NULL) ? (flag(value) ? "always" : "never") : string(value);
}

static void set_tool(toolturn_tool *tool, toolturn_json members) {
    *tool = (toolturn_tool){0};
    EACH (key, value, members) {
        FIELD(tool, name, string)
        FIELD(tool, description, string)
        FIELD(tool, input_schema, string)
        FIELD(tool, definition, string)
        FIELD(tool, server, string)
        FIELD(tool, extra, string)
        FIELD(tool, approval, approval)
        FIELD(tool, timeout_ms, number)
        FIELD(tool, max_result_bytes, number)
        FIELD(tool, strict, flag)
        FIELD(tool, exclusive, flag)
        FIELD(tool, idempotent, flag)
        FIELD(tool, polls, flag)
        FIELD(tool, cancellable, flag)
        FIELD(tool, eager, flag)
        FIELD(tool, background, flag)
        CHECK(!"a field of a tool that this runner knows");
    }
}

static void set_tools(toolturn_options *options, toolturn_json list) {
    toolturn_tool *tools = kept(count(list) * sizeof *tools);
    options->tools = tools;
    options->tool_count = 0;
    EACH (key, tool, list) {
        set_tool(&tools[options->tool_count++], tool);
    }
}

static void withdraw(toolturn_options *options, toolturn_json names) {
    for (size_t i = 0; i < options->tool_count; i++) {
        toolturn_tool *tool = (toolturn_tool *)&options->tools[i];
        tool->withdrawn = false;
        EACH (key, name, names) {
            tool->withdrawn |= toolturn_json_is(name, tool->name);
        }
    }
}

static const toolturn_prices *prices(toolturn_json members) {
    toolturn_prices *read = kept(sizeof *read);
    *read = (toolturn_prices){0};
    EACH (key, value, members) {
        FIELD(read, input, real)
        FIELD(read, output, real)
        FIELD(read, cache_read, real)
        FIELD(read, cache_write, real)
        FIELD(read, cache_write_1h, real)
    }
    return is_set(members) ? read : NULL;
}

static const char *joined(toolturn_json names) {
    char *line = kept(names.text.len), *end = line;
    *end = '\0';
    EACH (key, name, names) {
        end += sprintf(end, "%s%s", end == line ? "" : ",", string(name));
    }
    return line;
}

void set_options(toolturn_options *options, toolturn_json changes) {
    EACH (key, value, changes) {
        FIELD(options, model, string)
        FIELD(options, dialect, string)
        FIELD(options, params, string)
        FIELD(options, betas, joined)
        FIELD(options, api_version, string)
        FIELD(options, output, string)
        FIELD(options, on_limit, string)
        FIELD(options, on_full, string)
        FIELD(options, prices, prices)
        FIELD(options, cost_budget, real)
        FIELD(options, token_budget, number)
        FIELD(options, deadline_ms, number)
        FIELD(options, idle_timeout_ms, number)
        FIELD(options, abort_grace_ms, number)
        FIELD(options, max_tokens, number)
        FIELD(options, max_turns, number)
        FIELD(options, max_repeats, number)
        FIELD(options, max_retries, number)
        FIELD(options, max_concurrency, number)
        FIELD(options, max_output_retries, number)
        FIELD(options, max_result_bytes, number)
        FIELD(options, max_history_bytes, number)
        FIELD(options, max_depth, number)
        FIELD(options, stream, flag)
        FIELD(options, cache, flag)
        FIELD(options, async_tools, flag)
        FIELD(options, compaction, flag)
        FIELD(options, resumption, flag)
        FIELD(options, threads, flag)
        FIELD(options, disable_parallel_tool_use, flag)
        bool is_string = toolturn_json_string(value, NULL);
        if (toolturn_is(key.raw, "system")) {
            options->system = is_string ? string(value) : NULL;
            options->system_blocks = is_string ? NULL : string(value);
        } else if (toolturn_is(key.raw, "tool_choice")) {
            options->tool_choice = string(is_string ? value : toolturn_json_get(value, "type"));
            options->forced_tool = string(toolturn_json_get(value, "name"));
        } else if (toolturn_is(key.raw, "tools")) {
            set_tools(options, value);
        } else {
            CHECK(toolturn_is(key.raw, "withdrawn"));
        }
    }
    if (toolturn_json_type_of(toolturn_json_get(changes, "withdrawn")) != TOOLTURN_JSON_ABSENT) {
        withdraw(options, toolturn_json_get(changes, "withdrawn"));
    }
}

toolturn_options with_extensions(toolturn_options options) {
    const char *beta = options.compaction   ? "compact-2026-09-04"
                       : options.resumption ? "resumption-2026-10-08"
                       : options.threads    ? "message-threads-2026-08-12"
                                            : NULL;
    CHECK(!beta || !options.betas);
    options.betas = beta ? beta : options.betas;

    toolturn_tool *tools = kept((options.tool_count + 1) * sizeof *tools);
    for (size_t i = 0; i < options.tool_count; i++) {
        tools[i] = options.tools[i];
        options.async_tools |= tools[i].background;
    }
    if (options.async_tools) {
        const char *wait = "{\"type\":\"wait_20261101\",\"name\":\"wait\"}";
        tools[options.tool_count++] = (toolturn_tool){.definition = wait};
    }
    options.tools = tools;
    return options;
}
