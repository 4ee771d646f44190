/*
 * Plans and parameters for users' statements. Everything here raises PostgreSQL's errors.
 */
#ifndef FLOW_POSTGRES_USER_PLAN_H
#define FLOW_POSTGRES_USER_PLAN_H

#include "executor/spi.h"

#include "engine/host.h"

/* A statement has a plan for each combination of kinds that its parameters have come in. */
typedef struct UserPlan
{
    struct UserPlan *next;
    SPIPlanPtr plan;
    char *kinds;
    int users; /* executions under way; the caller counts them */
} UserPlan;

/* NULL, with `error`, for a statement that cannot be a node's. */
UserPlan *user_plan_find(const FlowSqlCall *call, FlowError *error);

ParamListInfo user_plan_bind(const UserPlan *plan, const FlowSqlCall *call);

void user_plan_free_all(FlowUserSql *sql);

#endif
