#include "engine/history.h"

/* A long run writes a row whenever it has this much, which bounds its memory and the row's size. */
#define ROW_BYTES ((size_t)256 << 10)

static void add_heading(FlowRun *run, const FlowVisit *visit, FlowStatus status)
{
    FlowBuffer *out = &run->history.steps;

    if (out->length == 0)
        run->history.base_time = visit->started_at;
    flow_buffer_add_text(out, out->length == 0 ? "[[" : ",[");
    flow_buffer_add_int(out, visit->seq);
    flow_buffer_add_char(out, ',');
    flow_buffer_add_text(out, visit->node->history_label);
    flow_buffer_add_text(out, ",\"");
    flow_buffer_add_text(out, flow_status_names[status]);
    flow_buffer_add_text(out, "\",");
    flow_buffer_add_int(out, visit->started_at - run->history.base_time);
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

        flow_buffer_add_char(&run->history.steps, ',');
        if (!flow_json_write(&run->history.steps, values[i], limits, error))
            return false;
    }
    flow_buffer_add_char(&run->history.steps, ']');
    return true;
}

bool flow_history_add(FlowRun *run, const FlowVisit *visit, const FlowOutcome *outcome,
                      FlowError *error)
{
    FlowBuffer *out = &run->history.steps;
    size_t before = out->length;
    bool ok;

    run->is_changed = true;
    add_heading(run, visit, outcome->status);
    ok = add_values(run, visit, outcome, error);
    if (!ok || (run->graph->keeps_errors_only && outcome->status == FLOW_RESOLVED))
        flow_buffer_truncate(out, before);
    return ok && (out->length < ROW_BYTES || flow_history_flush(run, error));
}

bool flow_history_flush(FlowRun *run, FlowError *error)
{
    FlowHistory *history = &run->history;
    bool ok;

    if (history->steps.length == 0)
        return true;
    flow_buffer_add_char(&history->steps, ']');
    ok = flow_store_add_history(run->host, run->instance.id, ++run->instance.parts,
                                history->base_time, history->steps.data, error);
    flow_buffer_truncate(&history->steps, 0);
    return ok;
}
