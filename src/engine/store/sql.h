/*
 * Shorthand for the files of the store.
 */
#ifndef FLOW_ENGINE_STORE_SQL_H
#define FLOW_ENGINE_STORE_SQL_H

#include <string.h>

#include "engine/store/store.h"

static inline FlowDatum int_datum(int64_t integer)
{
    return (FlowDatum){.type = FLOW_DATUM_INT, .integer = integer};
}

static inline FlowDatum time_datum(FlowTime time)
{
    return (FlowDatum){.type = FLOW_DATUM_INT, .is_null = time == FLOW_NEVER, .integer = time};
}

/* An id that is 0 for none. */
static inline FlowDatum id_datum(int64_t id)
{
    return (FlowDatum){.type = FLOW_DATUM_INT, .is_null = id == 0, .integer = id};
}

static inline FlowDatum text_datum(const char *text)
{
    return (FlowDatum){.type = FLOW_DATUM_TEXT,
                       .is_null = text == NULL,
                       .text = text,
                       .length = text != NULL ? strlen(text) : 0};
}

static inline FlowDatum status_datum(FlowStatus status)
{
    return text_datum(flow_status_names[status]);
}

/* Each of these reads the cell at `*cell` and moves on to the next. */
static inline int64_t next_int(const FlowDatum **cell)
{
    return (*cell)++->integer;
}

static inline FlowTime next_time(const FlowDatum **cell)
{
    const FlowDatum *datum = (*cell)++;

    return datum->is_null ? FLOW_NEVER : datum->integer;
}

static inline const char *next_text(const FlowDatum **cell)
{
    return (*cell)++->text;
}

static inline FlowStatus next_status(const FlowDatum **cell)
{
    return flow_status_find(next_text(cell));
}

/* Run `statement` with the datums that follow as its parameters. */
#define EXECUTE(host, statement, rows, error, ...)                                                 \
    (host)->execute(host, statement, (FlowDatum[]){__VA_ARGS__},                                   \
                    FLOW_LENGTH_OF(((FlowDatum[]){__VA_ARGS__})), rows, error)

/* For a statement whose outcome nobody reads. */
#define NO_ROWS (&(FlowRows){0})

#endif
