/*
 * Retries. Each attempt has a job of its own, and all of them make one visit, and so one step.
 */
#include <math.h>

#include "engine/path.h"

/* A worker that took a task and never reported says nothing about the task. */
#define ATTEMPTS_AFTER_ABANDONMENT 3

#define LONGEST_RETRY_AFTER FLOW_DAY

/* `when` sees the failure as the node's result. One that cannot be evaluated does not hold. */
static bool covers(FlowPath *path, const FlowOutcome *outcome, bool *holds, FlowError *error)
{
    const FlowExpr *when = path->visit.node->retry->when;
    FlowPathScope scope = path->scope;

    *holds = outcome->status == FLOW_ERRORED || outcome->status == FLOW_TIMED_OUT ||
             (outcome->status == FLOW_FAILED && outcome->is_retryable);
    scope.own_result = outcome->result;
    if (when == NULL || flow_expr_test(when, &scope.base, holds, error))
        return true;
    *holds = false;
    return !flow_error_is_fault(error);
}

/* From half of the capped delay to all of it, so that those who failed together come back apart. */
static FlowDuration back_off(const FlowRetry *retry, int64_t attempt, FlowDuration asked)
{
    double grown =
        retry->delay == 0 ? 0 : (double)retry->delay * pow(retry->factor, (double)attempt - 1);
    double capped = fmin(grown, (double)retry->max_delay);

    return flow_max((FlowDuration)(capped * (1 + flow_random_fraction()) / 2),
                    flow_min(asked, LONGEST_RETRY_AFTER));
}

bool flow_path_retry(FlowPath *path, const FlowOutcome *outcome, bool *retried, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    const FlowRetry *retry = visit->node->retry;
    int64_t attempts = retry != NULL ? retry->attempts : ATTEMPTS_AFTER_ABANDONMENT;
    FlowDuration delay = 0;

    *retried = false;
    if (outcome->is_final || outcome->ends_instance || path->kind == FLOW_PATH_DRAINING ||
        visit->attempt >= attempts)
        return true;
    *retried = outcome->was_abandoned;
    if (!*retried && retry != NULL)
    {
        if (!covers(path, outcome, retried, error))
            return false;
        delay = back_off(retry, visit->attempt, outcome->retry_after);
    }
    if (!*retried)
        return true;
    if (!flow_path_settle_job(path, outcome, error))
        return false;
    visit->attempt++;
    visit->phase = FLOW_PHASE_ARRIVED;
    flow_path_note_waiting(path);
    if (outcome->was_abandoned)
        flow_path_make_ready(path);
    else
        flow_path_hand_over(path, path->run->now + delay);
    return true;
}
