#include "engine/history.h"

/* A long run writes a row whenever it has this much, which bounds its memory and the row's size. */
#define ROW_BYTES ((size_t)256 << 10)

/* An instance that waits carries no more than this in its row, which each later run rewrites. */
#define CARRIED_BYTES 512

static void add_heading(FlowRun *run, const FlowVisit *visit, FlowStatus status)
{
    FlowBuffer *out = &run->history;

    flow_buffer_add_text(out, out->length == 0 ? "[[" : ",[");
    flow_buffer_add_int(out, visit->seq);
    flow_buffer_add_char(out, ',');
    flow_buffer_add_text(out, visit->node->history_label);
    flow_buffer_add_text(out, ",\"");
    flow_buffer_add_text(out, flow_status_names[status]);
    flow_buffer_add_text(out, "\",");
    flow_buffer_add_int(out, visit->started_at - run->instance.started_at);
    flow_buffer_add_char(out, ',');
    flow_buffer_add_int(out, flow_max(0, run->now - visit->started_at));
}

static bool add_values(FlowRun *run, const FlowVisit *visit, const FlowOutcome *outcome,
                       FlowError *error)
{
    bool resolved = outcome->status == FLOW_RESOLVED;
    const FlowValue *values[] = {
        resolved ? outcome->result : NULL,
        visit->input,
        outcome->sets_vars ? outcome->result : NULL,
        resolved ? NULL : outcome->result,
    };
    size_t count = FLOW_LENGTH_OF(values);

    while (count > 0 && values[count - 1] == NULL)
        count--;
    for (size_t i = 0; i < count; i++)
    {
        /* An input or an error is made of values that were held to the limits on their way in. */
        FlowJsonLimits limits = i == 0 ? flow_value_limits(run->host) : FLOW_RECORD_LIMITS;

        flow_buffer_add_char(&run->history, ',');
        if (!flow_json_write(&run->history, values[i], limits, error))
            return false;
    }
    flow_buffer_add_char(&run->history, ']');
    return true;
}

static bool write_row(FlowRun *run, FlowError *error)
{
    bool ok;

    flow_buffer_add_char(&run->history, ']');
    ok = flow_store_add_history(run->host, run->instance.id, ++run->instance.parts,
                                run->history.data, error);
    flow_buffer_truncate(&run->history, 0);
    return ok;
}

bool flow_history_add(FlowRun *run, const FlowVisit *visit, const FlowOutcome *outcome,
                      FlowError *error)
{
    FlowBuffer *out = &run->history;
    size_t before = out->length;
    bool ok;

    run->is_changed = true;
    add_heading(run, visit, outcome->status);
    ok = add_values(run, visit, outcome, error);
    if (!ok || (run->graph->keeps_errors_only && outcome->status == FLOW_RESOLVED))
        flow_buffer_truncate(out, before);
    return ok && (out->length < ROW_BYTES || write_row(run, error));
}

bool flow_history_close(FlowRun *run, FlowError *error)
{
    if (run->history.length == 0)
        return true;
    if (!run->is_new ||
        (!flow_status_is_final(run->instance.status) && run->history.length > CARRIED_BYTES))
        return write_row(run, error);
    flow_buffer_add_char(&run->history, ']');
    run->instance.steps = run->history.data;
    return true;
}
