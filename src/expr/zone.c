/*
 * The files are in RFC 8536's format, version 2 or later: a table of past changes, and then a rule
 * in the syntax of POSIX's TZ for all later ones.
 */
#include "expr/zone.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "expr/temporal.h"

#ifndef FLOW_ZONE_DIRECTORY
#define FLOW_ZONE_DIRECTORY "/usr/share/zoneinfo"
#endif

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

#define MAX_NAME_LENGTH 64
#define MAX_FILE_SIZE 16384 /* the largest has 4 KB */
#define HEADER_SIZE 44
#define TYPE_SIZE 6
#define HOUR 3600

/* A yearly change of the clocks. */
typedef struct Change
{
    char form; /* 'M': by month; 'J': `day` counts from 1 and skips 29 February; else from 0 */
    int month;
    int week; /* 5 is the last */
    int day;
    int time; /* on the clock before the change */
} Change;

struct FlowZone
{
    size_t count;
    const uint8_t *times;   /* of the changes, ascending: 8 bytes each */
    const uint8_t *indexes; /* for each change, into `types` */
    const uint8_t *types;   /* each begins with its offset; the first holds before any change */

    bool has_rule;
    bool has_summer;
    int standard_offset;
    int summer_offset;
    Change summer_start;
    Change summer_end;
};

static uint32_t read_32(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static int64_t read_64(const uint8_t *bytes)
{
    return (int64_t)((uint64_t)read_32(bytes) << 32 | read_32(bytes + 4));
}

static bool skip(const char **text, char mark)
{
    bool found = **text == mark;

    *text += found;
    return found;
}

static bool read_number(const char **text, int *number)
{
    size_t length = strspn(*text, DIGITS);

    *number = (int)strtol(*text, NULL, 10);
    *text += length;
    return length > 0 && length <= 3;
}

/* [+-]h[:m[:s]], in seconds. */
static bool read_clock(const char **text, int *seconds)
{
    int sign = skip(text, '+') || !skip(text, '-') ? 1 : -1;
    int part;

    *seconds = 0;
    for (int unit = HOUR; unit > 0 && (unit == HOUR || skip(text, ':')); unit /= 60)
    {
        if (!read_number(text, &part))
            return false;
        *seconds += sign * part * unit;
    }
    return true;
}

static void skip_abbreviation(const char **text)
{
    bool quoted = skip(text, '<');

    *text += strspn(*text, quoted ? LETTERS DIGITS "+-" : LETTERS);
    skip(text, '>');
}

/* POSIX counts to the west. */
static bool read_offset(const char **text, int *offset)
{
    bool ok = read_clock(text, offset);

    *offset = -*offset;
    return ok;
}

static bool read_change(const char **text, Change *change)
{
    if (!skip(text, ','))
        return false;
    *change = (Change){.form = **text, .time = 2 * HOUR};
    if (skip(text, 'M') && !(read_number(text, &change->month) && skip(text, '.') &&
                             read_number(text, &change->week) && skip(text, '.')))
        return false;
    skip(text, 'J');
    return read_number(text, &change->day) && (!skip(text, '/') || read_clock(text, &change->time));
}

/* Such as "CET-1CEST,M3.5.0,M10.5.0/3", between two newlines. */
static bool read_rule(FlowZone *zone, const char *text)
{
    if (!skip(&text, '\n'))
        return false;
    zone->has_rule = *text != '\n';
    if (!zone->has_rule)
        return true;
    skip_abbreviation(&text);
    if (!read_offset(&text, &zone->standard_offset))
        return false;
    zone->has_summer = *text != '\n';
    if (!zone->has_summer)
        return true;
    skip_abbreviation(&text);
    zone->summer_offset = zone->standard_offset + HOUR;
    return (*text == ',' || read_offset(&text, &zone->summer_offset)) &&
           read_change(&text, &zone->summer_start) && read_change(&text, &zone->summer_end);
}

/* The size of the header at `block` with its data, or 0 if that is not within `available`. */
static size_t block_size(const uint8_t *block, size_t available, uint64_t time_size)
{
    const uint64_t item_sizes[] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
    uint64_t size = HEADER_SIZE;

    if (available < HEADER_SIZE || memcmp(block, "TZif", 4) != 0)
        return 0;
    for (size_t i = 0; i < FLOW_LENGTH_OF(item_sizes); i++)
        size += read_32(block + 20 + 4 * i) * item_sizes[i];
    return size <= available ? (size_t)size : 0;
}

/* `bytes` ends in a NUL that `length` does not count. The first block is for older readers. */
static bool read_contents(FlowZone *zone, const uint8_t *bytes, size_t length)
{
    size_t skipped = block_size(bytes, length, 4);
    const uint8_t *block = bytes + skipped;
    size_t size = skipped > 0 ? block_size(block, length - skipped, 8) : 0;
    uint32_t type_count = size > 0 ? read_32(block + 36) : 0;

    if (type_count == 0)
        return false;
    zone->count = read_32(block + 32);
    zone->times = block + HEADER_SIZE;
    zone->indexes = zone->times + 8 * zone->count;
    zone->types = zone->indexes + zone->count;
    for (size_t i = 0; i < zone->count; i++)
        if (zone->indexes[i] >= type_count)
            return false;
    return read_rule(zone, (const char *)block + size);
}

/* A name may come from a flow's data. With no dot it stays in the directory. */
static bool is_zone_name(const char *name)
{
    size_t length = strspn(name, LETTERS DIGITS "/_+-");

    /* What begins in lower case, such as "localtime", is no zone of IANA's. */
    return strspn(name, CAPITALS) > 0 && length <= MAX_NAME_LENGTH && name[length] == '\0';
}

static bool read_file(FlowArena *arena, const char *name, FlowZone *zone)
{
    char path[PATH_MAX];
    char bytes[MAX_FILE_SIZE];
    size_t length;
    FILE *file;

    (void)snprintf(path, sizeof(path), "%s/%s", FLOW_ZONE_DIRECTORY, name);
    file = fopen(path, "rbe");
    if (file == NULL)
        return false;
    length = fread(bytes, 1, sizeof(bytes), file);
    (void)fclose(file);
    return length < sizeof(bytes) &&
           read_contents(zone, (const uint8_t *)flow_arena_strndup(arena, bytes, length), length);
}

const FlowZone *flow_zone_load(FlowArena *arena, const char *name)
{
    FlowZone *zone = flow_arena_alloc(arena, sizeof(*zone));

    zone->has_rule = true;
    if (strcmp(name, "UTC") == 0 || flow_offset_parse(name, &zone->standard_offset))
        return zone;
    return is_zone_name(name) && read_file(arena, name, zone) ? zone : NULL;
}

/* When `change` happens in a year that is counted from 1900, as if the clock before it were UTC. */
static int64_t time_of_change(const Change *change, int year)
{
    struct tm date = {.tm_year = year, .tm_mday = change->day + 1};

    if (change->form == 'J')
    {
        date.tm_mon = change->day < 60 ? 0 : 2;
        date.tm_mday = change->day < 60 ? change->day : change->day - 59;
    }
    else if (change->form == 'M')
    {
        /* Take the first of the seven days that the week spans, and go on to the right one. */
        date.tm_mon = change->week < 5 ? change->month - 1 : change->month;
        date.tm_mday = change->week < 5 ? 7 * change->week - 6 : -6;
        timegm(&date);
        date.tm_mday += (change->day - date.tm_wday + 7) % 7;
    }
    return timegm(&date) + change->time;
}

static int offset_by_rule(const FlowZone *zone, int64_t time)
{
    time_t local = time + zone->standard_offset;
    struct tm date;
    int64_t start, end;
    bool summer;

    if (!zone->has_summer)
        return zone->standard_offset;
    gmtime_r(&local, &date);
    start = time_of_change(&zone->summer_start, date.tm_year) - zone->standard_offset;
    end = time_of_change(&zone->summer_end, date.tm_year) - zone->summer_offset;
    summer = start < end ? time >= start && time < end : time >= start || time < end;
    return summer ? zone->summer_offset : zone->standard_offset;
}

int flow_zone_offset(const FlowZone *zone, int64_t time)
{
    size_t passed = 0;

    for (size_t end = zone->count; passed < end;)
    {
        size_t middle = passed + (end - passed) / 2;

        if (read_64(zone->times + 8 * middle) <= time)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->count && zone->has_rule)
        return offset_by_rule(zone, time);
    return (int32_t)read_32(zone->types + (passed > 0 ? TYPE_SIZE * zone->indexes[passed - 1] : 0));
}
