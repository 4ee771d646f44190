/*
 * The advance loop: take the path on top of the stack, run its node, and act on the outcome.
 */
#include "engine/inbox.h"
#include "engine/path.h"

#define STEPS_BETWEEN_INTERRUPT_CHECKS 16

/* The run has gone as far as its caller lets it, or the node asks for a commit first. */
static bool must_hand_over(const FlowPath *path)
{
    const FlowRun *run = path->run;

    if (path->visit.phase == FLOW_PHASE_ARRIVED && path->visit.node->background)
        return true;
    return run->pace.steps <= 0 || run->engine->statements >= run->pace.last_statement ||
           (run->now > run->pace.until && path->visit.phase == FLOW_PHASE_ARRIVED);
}

/* No `error` edge catches this, as it could lead back into the cycle. */
static bool end_at_step_limit(FlowPath *path, FlowError *error)
{
    FlowRun *run = path->run;
    FlowOutcome outcome = {0};
    FlowValue *failure;

    flow_error_set(error, FLOW_ERROR_STEP_LIMIT, "took %d steps without waiting",
                   run->host->settings->max_steps);
    flow_error_set_hint(error, "Look for a cycle with no way out, or raise the setting max_steps.");
    failure = flow_failure_complete(flow_outcome_fail(&outcome, FLOW_ERRORED, error), FLOW_ERRORED,
                                    path->visit.node);
    if (flow_path_abandon(path, &outcome, error))
        return flow_run_end(run, FLOW_ERRORED, failure, error);
    flow_value_release(failure);
    return false;
}

/* A request's time-out counts from when it is sent, so its node sees to that itself. */
static bool begin_wait(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowWait wait = outcome->wait;
    FlowTime now = path->run->now;
    FlowDuration timeout = FLOW_NEVER;

    if (wait.lane == FLOW_LANE_CLOCK && !flow_path_timeout(path, &timeout, error))
        return false;
    visit->phase = FLOW_PHASE_WAITING;
    visit->topic = wait.topic;
    visit->times_out = flow_time_after(now, timeout) < wait.until;
    if (!flow_inbox_take(path, outcome, error))
        return false;
    if (outcome->status != FLOW_PENDING)
        return true;
    path->steps = 0;
    flow_path_suspend(path, wait.lane,
                      wait.lane != FLOW_LANE_CLOCK ? now
                      : visit->times_out           ? now + timeout
                                                   : wait.until);
    return true;
}

/* Fails only for a fault; the node's own errors become its outcome. */
static bool run_node(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    bool ok = path->visit.node->type->run(path, outcome, error);

    if (ok && outcome->status == FLOW_PENDING)
        ok = begin_wait(path, outcome, error);
    if (!ok && flow_error_is_fault(error))
    {
        flow_value_release(outcome->result);
        return false;
    }
    if (!ok)
        flow_outcome_fail(outcome,
                          error->code == FLOW_ERROR_TIMEOUT ? FLOW_TIMED_OUT : FLOW_ERRORED, error);
    run->now = run->host->now(run->host);
    return true;
}

static bool step(FlowPath *path, FlowError *error)
{
    FlowRun *run = path->run;
    FlowOutcome outcome = {0};

    if (must_hand_over(path))
    {
        flow_path_hand_over(path, run->now);
        return true;
    }
    if (run->instance.status == FLOW_QUEUED)
        run->instance.status = FLOW_WAITING;
    if (++path->steps > run->host->settings->max_steps)
        return end_at_step_limit(path, error);
    run->pace.steps--;
    if (!run_node(path, &outcome, error))
        return false;
    if (outcome.postponed)
    {
        path->visit.phase = FLOW_PHASE_POSTPONED;
        flow_path_hand_over(path, run->now);
    }
    return outcome.postponed || outcome.status == FLOW_PENDING ||
           flow_path_conclude(path, &outcome, error);
}

bool flow_run_advance(FlowRun *run, FlowError *error)
{
    FlowPath *path;

    while ((path = TAILQ_FIRST(&run->ready)) != NULL)
    {
        flow_path_make_unready(path);
        flow_value_replace(&run->lent, NULL);
        if (++run->steps_taken % STEPS_BETWEEN_INTERRUPT_CHECKS == 0 &&
            !run->host->check_interrupts(run->host, error))
            return false;
        if (!step(path, error) || (run->has_orders && !flow_inbox_obey_orders(run, error)))
            return false;
    }
    return true;
}

bool flow_path_wake(FlowPath *path, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowOutcome outcome = {0};

    if (visit->phase != FLOW_PHASE_WAITING)
    {
        if (visit->lane == FLOW_LANE_SLOW)
            visit->phase = FLOW_PHASE_POSTPONED;
        else if (visit->phase == FLOW_PHASE_ARRIVED)
            visit->phase = FLOW_PHASE_RELEASED;
        flow_path_make_ready(path);
        return true;
    }
    if (visit->times_out)
    {
        flow_error_set(error, FLOW_ERROR_TIMEOUT, "the node's timeout passed while it waited");
        flow_outcome_fail(&outcome, FLOW_TIMED_OUT, error);
    }
    return flow_path_conclude(path, &outcome, error);
}
