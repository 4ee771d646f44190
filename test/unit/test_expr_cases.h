/*
 * Tables of expressions with what they must give.
 */
#ifndef FLOW_TEST_EXPR_CASES_H
#define FLOW_TEST_EXPR_CASES_H

#include "test_expr.h"

/* An expression, and its value as JSON or a part of its error. */
typedef const char *const Case[2];

static inline bool evaluate(Fixture *fixture, const char *source, FlowValue **result)
{
    const FlowExpr *expr = flow_expr_compile(&fixture->compiler, source, &fixture->error);

    return expr != NULL && flow_expr_eval(expr, &fixture->scope, result, &fixture->error);
}

static inline void check_values(Case *cases, size_t count)
{
    Fixture fixture;
    FlowValue *result = NULL;

    fixture_open(&fixture);
    for (size_t i = 0; i < count; i++)
    {
        if (!evaluate(&fixture, cases[i][0], &result))
            fail_msg("%s: %s", cases[i][0], fixture.error.message);
        assert_json(cases[i][0], result, cases[i][1]);
    }
    fixture_close(&fixture);
}

static inline void check_errors(Case *cases, size_t count, FlowErrorCode code)
{
    Fixture fixture;
    FlowValue *result;

    fixture_open(&fixture);
    if (code == FLOW_ERROR_LIMIT_EXCEEDED)
        fixture.scope.limits = (FlowJsonLimits){20, 2};
    for (size_t i = 0; i < count; i++)
    {
        assert_failed(cases[i][0], evaluate(&fixture, cases[i][0], &result), &fixture.error, code,
                      cases[i][1]);
        assert_null(strstr(fixture.error.message, TEST_SECRET));
    }
    fixture_close(&fixture);
}

#endif
