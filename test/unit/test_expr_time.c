#include "test_expr_cases.h"

#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "expr/temporal.h"
#include "expr/zone.h"

static void times(void **state)
{
    static Case cases[] = {
        {"[now, string(now)]", "[\"2030-03-31T00:30:00.250000Z\",\"2030-03-31T00:30:00.25Z\"]"},
        {"now + duration('1h')", "\"2030-03-31T01:30:00.25Z\""},
        {"{'age': now - instance.started_at}", "{\"age\":\"86400.25s\"}"},
        {"now > timestamp('2030-03-31T02:00:00+02:00')", "true"},
        {"[now] == [timestamp('2030-03-31 02:30:00.25+02')]", "true"},
        {"[now, now + duration('1h')].map(t, t.getHours('Europe/Paris'))", "[1,3]"},
        {"now.getDate('America/' + 'New_York')", "30"},
        {"['2 days', '-1.5ms', '.5m', '0'].map(x, duration(x))",
         "[\"172800s\",\"-0.0015s\",\"30s\",\"0s\"]"},
        {"[timestamp(-1), int(timestamp(0) - duration('1ns'))]", "[\"1969-12-31T23:59:59Z\",-1]"},
        {"has(instance.started_at)", "true"},
    };

    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void constants_are_checked_when_compiling(void **state)
{
    static Case cases[] = {
        {"timestamp('2030-02-30T00:00:00Z')", "to a timestamp at column 11"},
        {"timestamp('2030-01-01T00:00:00')", "to a timestamp"},
        {"duration('1 fortnight')", "to a duration"},
        {"duration('9223372036854775808ns')", "to a duration"},
        {"now.getHours('Europe/Atlantis')", "unknown time zone"},
        {"now.getHours('Europe')", "unknown time zone"},
        {"now.getHours('Europe/../UTC')", "unknown time zone"},
        {"now.getHours('localtime')", "unknown time zone"},
    };

    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_INVALID_DOCUMENT);
}

static void errors(void **state)
{
    static Case cases[] = {
        {"now > '2030'", "a timestamp and a string"},
        {"now + now", "a timestamp and a timestamp"},
        {"duration('1s') - now", "a duration and a timestamp"},
        {"now.startsWith('2')", "expected a string but found a timestamp"},
        {"timestamp(secrets.key)", "cannot convert a string"},
        {"now.getHours(secrets.key)", "unknown time zone"},
        {"duration('1s').getHours('UTC')", "expected a timestamp"},
        {"now - timestamp('1700-01-01T00:00:00Z')", "292 years"},
    };

    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_EXPRESSION);
}

static void what_leaves_is_plain_text(void **state)
{
    Fixture fixture;
    FlowValue *result = NULL;
    FlowDuration duration = 0;
    FlowTime time = 0;

    fixture_open(&fixture);
    assert_true(evaluate(&fixture, "[duration('1h0.5s'), timestamp(2), now]", &result));
    assert_true(flow_duration_parse(flow_string_get(flow_list_get(result, 0)), &duration));
    assert_int_equal(duration, 3600500 * FLOW_MILLISECOND);
    assert_true(flow_time_parse(flow_string_get(flow_list_get(result, 1)), &time));
    assert_int_equal(time, 2 * FLOW_SECOND);
    for (size_t i = 0; i < flow_list_length(result); i++)
        assert_int_equal(flow_string_tag(flow_list_get(result, i)), 0);
    flow_value_release(result);
    fixture_close(&fixture);
}

static void check_zone(const char *name, uint64_t *seed)
{
    FlowArena arena = {0};
    const FlowZone *zone = flow_zone_load(&arena, name);

    assert_non_null(zone);
    setenv("TZ", name, 1);
    tzset();

    /* Times from 1880 to 2100; and then each half hour of a year that only the rule covers. */
    for (int i = -2000; i < 366 * 48; i++)
    {
        time_t time = i < 0 ? (time_t)random_below(seed, 220 * 8766) * 3600 - 2840140800
                            : 2840140800 + (time_t)i * 1800;
        struct tm local;

        if (flow_zone_offset(zone, time) != localtime_r(&time, &local)->tm_gmtoff)
            fail_msg("%s differs at %lld", name, (long long)time);
    }
    flow_arena_free(&arena);
}

static void zones_agree_with_the_c_library(void **state)
{
    static const char *const names[] = {
        "America/New_York",  "America/Nuuk",   "America/Santiago", "Africa/Cairo",
        "Africa/Casablanca", "Asia/Jerusalem", "Asia/Kathmandu",   "Australia/Lord_Howe",
        "Europe/Dublin",     "Europe/Paris",   "Pacific/Chatham",  "Etc/GMT+5"};
    uint64_t seed = 1;

    for (size_t i = 0; i < FLOW_LENGTH_OF(names); i++)
        check_zone(names[i], &seed);
}

static void durations_read_back(void **state)
{
    uint64_t seed = 1;

    for (int i = 0; i < 5000; i++)
    {
        uint32_t shift = random_below(&seed, 63);
        int64_t nanos = i == 0 ? -INT64_MAX : ((int64_t)seed >> shift) | 1;
        FlowValue *duration = flow_duration_new(nanos);

        assert_int_equal(flow_duration_get(duration), nanos);
        flow_value_release(duration);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times),
        cmocka_unit_test(constants_are_checked_when_compiling),
        cmocka_unit_test(errors),
        cmocka_unit_test(what_leaves_is_plain_text),
        cmocka_unit_test(zones_agree_with_the_c_library),
        cmocka_unit_test(durations_read_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
