/*
 * The advance loop: take the path on top of the stack, run its node, and act on the outcome.
 */
#include "engine/fan.h"
#include "engine/gate.h"
#include "engine/inbox.h"
#include "engine/keeper.h"
#include "engine/orders.h"

#define STEPS_BETWEEN_INTERRUPT_CHECKS 16

bool flow_run_may_go_on(const FlowRun *run)
{
    return run->pace.steps > 0 && run->engine->statements < run->pace.last_statement &&
           run->now <= run->pace.until && run->instance.status != FLOW_PAUSED;
}

/* The run has gone as far as its caller lets it, or the node asks for a commit first. */
static bool must_hand_over(const FlowPath *path)
{
    const FlowVisit *visit = &path->visit;

    return !flow_run_may_go_on(path->run) ||
           (visit->phase == FLOW_PHASE_ARRIVED && visit->node->background &&
            visit->node->type->work == NULL);
}

/* This ends the instance: an `error` edge could lead back into the cycle. */
static bool end_at_step_limit(FlowPath *path, FlowError *error)
{
    FlowOutcome outcome = {0};

    flow_error_set(error, FLOW_ERROR_STEP_LIMIT, "took %d steps without waiting",
                   path->run->host->settings->max_steps);
    flow_error_set_hint(error, "Look for a cycle with no way out, or raise the setting max_steps.");
    flow_outcome_fail(&outcome, FLOW_ERRORED, error);
    outcome.ends_instance = outcome.is_final = true;
    return flow_path_conclude(path, &outcome, error);
}

/* A child is called off first, and awaited, so that nothing overtakes its undo. */
bool flow_path_time_out(FlowPath *path, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowOutcome outcome = {0};

    if (visit->child_id != 0)
    {
        flow_orders_add_errand(path->run, visit->child_id, flow_order_new(FLOW_ORDER_CALL_OFF));
        visit->is_overdue = true;
        visit->deadline = FLOW_NEVER;
        flow_path_suspend(path, FLOW_LANE_CLOCK, FLOW_NEVER);
        return true;
    }
    flow_error_set(error, FLOW_ERROR_TIMEOUT,
                   path->kind == FLOW_PATH_KEEPER ? "the flow's timeout passed"
                                                  : "the node's timeout passed while it waited");
    flow_outcome_fail(&outcome, FLOW_TIMED_OUT, error);
    return flow_path_conclude(path, &outcome, error);
}

/* A request's time-out counts from when it is sent, so its node sees to that itself. */
static bool begin_wait(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowWait wait = outcome->wait;
    FlowTime now = path->run->now;
    FlowDuration timeout = FLOW_NEVER;

    if (wait.lane == FLOW_LANE_RUN)
    {
        flow_path_note_waiting(path);
        flow_path_hand_over(path, wait.until);
        return true;
    }
    if (wait.lane == FLOW_LANE_CLOCK && !flow_path_timeout(path, &timeout, error))
        return false;
    visit->phase = FLOW_PHASE_WAITING;
    visit->topic = wait.topic;
    visit->queue = wait.queue;
    if (flow_time_after(now, timeout) < wait.until)
        visit->deadline = now + timeout;
    if (visit->fan != NULL)
    {
        flow_path_make_ready(path);
        return true;
    }
    if (!flow_inbox_take(path, outcome, error))
        return false;
    if (outcome->status != FLOW_PENDING)
        return true;
    if (wait.lane != FLOW_LANE_SLOW)
        flow_path_note_waiting(path);
    flow_path_suspend(path, wait.lane,
                      wait.lane == FLOW_LANE_CLOCK ? flow_min(wait.until, visit->deadline) : now);
    return visit->node->type->waits == NULL || visit->node->type->waits(path, error);
}

/* An opener that has a fan already is being tried again, and goes on with what failed. */
static bool start_node(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    bool has_passed;

    if (!flow_gate_approach(path, &has_passed, error))
        return false;
    if (!has_passed)
    {
        outcome->status = FLOW_PENDING;
        return true;
    }
    if (!(path->visit.fan != NULL
              ? flow_fan_rewind(path, error) && flow_outcome_wait(outcome, FLOW_NEVER, NULL)
              : path->visit.node->type->run(path, outcome, error)))
        return false;
    return outcome->status != FLOW_PENDING || begin_wait(path, outcome, error);
}

static bool proceed(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;

    visit->fan->needs_worker = false;
    outcome->status = FLOW_PENDING;
    if (!visit->node->type->proceed(path, outcome, error))
        return false;
    if (outcome->status != FLOW_PENDING || path->is_ready)
        return true;
    if (visit->fan->needs_worker)
        flow_path_suspend(path, FLOW_LANE_RUN, path->run->now);
    else
        flow_path_suspend(path, FLOW_LANE_CLOCK, visit->deadline);
    return true;
}

/* A node's own errors become its outcome; only a fault is passed on. */
static bool act(FlowPath *path, bool (*action)(FlowPath *, FlowOutcome *, FlowError *),
                FlowError *error)
{
    FlowRun *run = path->run;
    FlowOutcome outcome = {0};
    bool ok;

    run->is_busy = true;
    ok = action(path, &outcome, error);
    run->is_busy = false;
    if (!ok && !flow_outcome_catch(&outcome, run, path->visit.node, error))
        return false;
    run->now = run->host->now(run->host);
    return outcome.status == FLOW_PENDING || flow_path_conclude(path, &outcome, error);
}

static bool step(FlowPath *path, FlowError *error)
{
    FlowRun *run = path->run;

    if (path->visit.phase == FLOW_PHASE_RESOLVED)
        return flow_path_move_on(path, error);
    if (path->steps > run->host->settings->max_steps)
        return end_at_step_limit(path, error);
    if (path->visit.phase == FLOW_PHASE_WAITING)
        return path->visit.deadline <= run->now && run->instance.status != FLOW_PAUSED
                   ? flow_path_time_out(path, error)
                   : act(path, proceed, error);
    if (must_hand_over(path))
    {
        flow_path_hand_over(path, run->now);
        return true;
    }
    if (run->instance.status == FLOW_QUEUED && path->kind != FLOW_PATH_KEEPER)
        run->instance.status = FLOW_WAITING;
    if (++path->steps > run->host->settings->max_steps)
        return end_at_step_limit(path, error);
    run->pace.steps--;
    return act(path, start_node, error);
}

/* A run that never waits gives no worker the chance to see its deadline. */
static bool is_overdue(const FlowRun *run)
{
    return run->keeper != NULL && run->keeper->visit.deadline <= run->now &&
           run->instance.status == FLOW_WAITING;
}

static bool take_step(FlowRun *run, FlowError *error)
{
    FlowPath *path = TAILQ_FIRST(&run->ready);

    flow_value_replace(&run->lent, NULL);
    if (++run->steps_taken % STEPS_BETWEEN_INTERRUPT_CHECKS == 0 &&
        !run->host->check_interrupts(run->host, error))
        return false;
    if (is_overdue(run))
        return flow_path_time_out(run->keeper, error);
    flow_path_make_unready(path);
    return step(path, error);
}

/* As with calls from outside, what one order sets going runs before the next is obeyed. */
static bool order_is_due(const FlowRun *run)
{
    const FlowPath *top = TAILQ_FIRST(&run->ready);

    return run->has_orders &&
           (run->order_mark == 0 || top == NULL || top->readied_as <= run->order_mark);
}

bool flow_run_advance(FlowRun *run, FlowError *error)
{
    for (;;)
    {
        while (order_is_due(run))
            if (!flow_orders_obey_next(run, error))
                return false;
        if (TAILQ_EMPTY(&run->ready) && !flow_run_wind_down(run, error))
            return false;
        if (TAILQ_EMPTY(&run->ready))
            return true;
        if (!take_step(run, error))
            return false;
    }
}

static bool expire_lease(FlowPath *path, FlowError *error)
{
    FlowOutcome outcome = {0};

    flow_error_set(error, FLOW_ERROR_LEASE_EXPIRED, "the task's lease ran out");
    flow_error_set_hint(error, "Claim it for longer, or call flow_heartbeat() while working.");
    flow_outcome_fail(&outcome, FLOW_TIMED_OUT, error);
    outcome.was_abandoned = true;
    return flow_path_conclude(path, &outcome, error);
}

bool flow_path_wake(FlowPath *path, FlowError *error)
{
    FlowVisit *visit = &path->visit;

    if (visit->phase == FLOW_PHASE_WAITING && visit->lane == FLOW_LANE_CLOCK)
    {
        if (visit->due_at >= visit->deadline)
            return flow_path_time_out(path, error);
        return visit->is_leased ? expire_lease(path, error)
                                : flow_path_conclude(path, &(FlowOutcome){0}, error);
    }
    if (visit->phase == FLOW_PHASE_ARRIVED)
        visit->phase = FLOW_PHASE_RELEASED;
    flow_path_make_ready(path);
    return true;
}
