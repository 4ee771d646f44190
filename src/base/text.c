#include "base/text.h"

#include <string.h>
#include <unistr.h>

/* Names that differ only beyond this length count as equally near. */
#define COMPARED_LENGTH 64

bool flow_text_is_valid(const char *bytes, size_t length)
{
    return length == 0 || (memchr(bytes, '\0', length) == NULL &&
                           u8_check((const uint8_t *)bytes, length) == NULL);
}

void flow_text_mend(char *text)
{
    const char *end = text + strlen(text);

    while ((text = (char *)u8_check((const uint8_t *)text, (size_t)(end - text))) != NULL)
        *text = '?';
}

int flow_text_index(const char *const *list, const char *text)
{
    for (int i = 0; list[i] != NULL; i++)
        if (strcmp(list[i], text) == 0)
            return i;
    return -1;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* An edit adds, drops or replaces a byte, or swaps two neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED_LENGTH);
    size_t b_length = strnlen(b, COMPARED_LENGTH);
    size_t rows[3][COMPARED_LENGTH + 1]; /* the latest three of the table */

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++)
    {
        const size_t *above = rows[(i - 1) % 3];
        size_t *row = rows[i % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++)
        {
            size_t replaced = above[j - 1] + (a[i - 1] != b[j - 1]);

            row[j] = smaller(replaced, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = smaller(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void flow_nearest_consider(FlowNearest *nearest, const char *name)
{
    size_t distance = edit_distance(nearest->typed, name);

    if (nearest->name == NULL || distance < nearest->distance)
    {
        nearest->name = name;
        nearest->distance = distance;
    }
}

void flow_nearest_consider_all(FlowNearest *nearest, const char *const *list)
{
    for (; *list != NULL; list++)
        flow_nearest_consider(nearest, *list);
}
