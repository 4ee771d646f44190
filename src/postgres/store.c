/*
 * The store's statements, through SPI. Each is planned once in a process.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/sequence.h"
#include "executor/spi.h"
#include "jit/jit.h"
#include "optimizer/cost.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "postgres/host.h"

#define MAX_PARAMETERS 24

static const FlowDialect dialect = {
    .table_prefix = PRIVATE_SCHEMA ".",
    .lock = "FOR NO KEY UPDATE OF it",
    .keep = "FOR KEY SHARE OF it",
    .skip = "FOR NO KEY UPDATE OF it SKIP LOCKED",
    .among = "= ANY (ARRAY",
    .among_end = ")",
};

typedef struct StoredPlan
{
    const FlowStatement *statement;
    SPIPlanPtr plan;
} StoredPlan;

static HTAB *plans;

typedef struct Execution
{
    const FlowStatement *statement;
    const FlowDatum *parameters;
    int count;
    FlowRows *rows;
} Execution;

static SPIPlanPtr prepare(const Execution *execution)
{
    Oid types[MAX_PARAMETERS];
    FlowBuffer expanded = {0};
    SPIPlanPtr plan;
    char *sql;

    for (int i = 0; i < execution->count; i++)
        types[i] = execution->parameters[i].type == FLOW_DATUM_INT ? INT8OID : TEXTOID;
    flow_statement_expand(execution->statement, &dialect, &expanded);
    sql = pstrdup(expanded.data);
    flow_buffer_free(&expanded);
    plan = SPI_prepare_cursor(sql, execution->count, types, CURSOR_OPT_GENERIC_PLAN);
    if (plan == NULL || SPI_keepplan(plan) != 0)
        elog(ERROR, "could not prepare: %s", sql);
    return plan;
}

static SPIPlanPtr find_plan(const Execution *execution)
{
    HASHCTL layout = {.keysize = sizeof(FlowStatement *), .entrysize = sizeof(StoredPlan)};
    StoredPlan *stored;
    bool found;

    if (plans == NULL)
        plans = hash_create("flowengine plans", 64, &layout, HASH_ELEM | HASH_BLOBS);
    stored = hash_search(plans, &execution->statement, HASH_ENTER, &found);
    if (!found)
        stored->plan = NULL;
    if (stored->plan == NULL)
        stored->plan = prepare(execution);
    return stored->plan;
}

static void read_text(FlowArena *arena, Datum value, FlowDatum *cell)
{
    text *whole = DatumGetTextPP(value);

    cell->type = FLOW_DATUM_TEXT;
    cell->length = VARSIZE_ANY_EXHDR(whole);
    cell->text = flow_arena_strndup(arena, VARDATA_ANY(whole), cell->length);
    if (PointerGetDatum(whole) != value)
        pfree(whole);
}

static void read_cell(FlowArena *arena, Oid type, Datum value, FlowDatum *cell)
{
    switch (type)
    {
        case TEXTOID:
            read_text(arena, value, cell);
            break;
        case INT8OID:
            cell->integer = DatumGetInt64(value);
            break;
        case INT4OID:
            cell->integer = DatumGetInt32(value);
            break;
        case INT2OID:
            cell->integer = DatumGetInt16(value);
            break;
        case BOOLOID:
            cell->integer = DatumGetBool(value);
            break;
        default: /* an xid or a role, whose type has no fixed OID */
            cell->integer = DatumGetUInt32(value);
    }
}

static void read_rows(SPITupleTable *table, FlowRows *rows)
{
    TupleDesc columns = table->tupdesc;
    FlowDatum *cell;

    rows->width = columns->natts;
    cell = rows->cells =
        flow_arena_alloc(rows->arena, table->numvals * columns->natts * sizeof(FlowDatum));
    for (uint64 row = 0; row < table->numvals; row++)
        for (int column = 0; column < columns->natts; column++, cell++)
        {
            Datum value = SPI_getbinval(table->vals[row], columns, column + 1, &cell->is_null);

            if (!cell->is_null)
                read_cell(rows->arena, TupleDescAttr(columns, column)->atttypid, value, cell);
        }
    SPI_freetuptable(table);
}

static void execute(void *argument)
{
    Execution *execution = argument;
    Datum values[MAX_PARAMETERS];
    char nulls[MAX_PARAMETERS];
    int status;

    Assert(execution->count <= MAX_PARAMETERS);
    for (int i = 0; i < execution->count; i++)
    {
        const FlowDatum *parameter = &execution->parameters[i];

        nulls[i] = parameter->is_null ? 'n' : ' ';
        values[i] = parameter->is_null || parameter->type == FLOW_DATUM_INT
                        ? Int64GetDatum(parameter->integer)
                        : PointerGetDatum(
                              cstring_to_text_with_len(parameter->text, (int)parameter->length));
    }
    status = SPI_execute_plan(find_plan(execution), values, nulls, false, 0);
    if (status < 0)
        elog(ERROR, "%s: %s", SPI_result_code_string(status), execution->statement->sql);
    execution->rows->count = (int64_t)SPI_processed;
    if (SPI_tuptable != NULL)
        read_rows(SPI_tuptable, execution->rows);
    for (int i = 0; i < execution->count; i++)
        if (nulls[i] == ' ' && execution->parameters[i].type == FLOW_DATUM_TEXT)
            pfree(DatumGetPointer(values[i]));
}

/*
 * Every statement is written for an index, and must use it even if the statistics were gathered
 * while its table was empty. A plan may be remade in any execution, so the planner is told each
 * time; through its variables, as that costs nothing.
 */
bool pg_store_execute(FlowHost *host, const FlowStatement *statement, const FlowDatum *parameters,
                      int count, FlowRows *rows, FlowError *error)
{
    bool *const switches[] = {&enable_seqscan, &enable_bitmapscan, &enable_hashjoin,
                              &enable_mergejoin, &jit_enabled};
    Execution execution = {statement, parameters, count, rows};
    bool before[lengthof(switches)];
    bool ok;

    for (size_t i = 0; i < lengthof(switches); i++)
    {
        before[i] = *switches[i];
        *switches[i] = false;
    }
    ok = pg_guard(execute, &execution, error);
    for (size_t i = 0; i < lengthof(switches); i++)
        *switches[i] = before[i];
    return ok;
}

static void take_id(void *id)
{
    Oid sequence = get_relname_relid("ids", get_namespace_oid(PRIVATE_SCHEMA, false));

    *(int64_t *)id = nextval_internal(sequence, false);
}

bool pg_store_next_id(FlowHost *host, int64_t *id, FlowError *error)
{
    return pg_guard(take_id, id, error);
}
