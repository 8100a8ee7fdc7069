#include "rest/protocol.h"

#include <ctype.h>
#include <stdio.h>

bool rest_parse_hex(skink_str text, size_t length, char *digits)
{
    if (text.len != length)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (!isxdigit((unsigned char)text.ptr[i]))
            return false;
        digits[i] = (char)tolower((unsigned char)text.ptr[i]);
    }
    digits[length] = '\0';
    return true;
}

bool rest_parse_number(skink_str text, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < text.len; i++) {
        uint64_t digit = (uint64_t)(text.ptr[i] - '0');

        if (digit > 9 || *number > (INT64_MAX - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return text.len > 0;
}

void rest_format_hex(skink_bytes bytes, char *digits)
{
    for (size_t i = 0; i < bytes.len; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes.ptr[i]);
}

void rest_choose_id(struct loop *loop, char *digits)
{
    uint8_t id[REST_JOB_ID_LENGTH / 2];

    loop_random(loop, id, sizeof id);
    rest_format_hex(bytes_of(id, sizeof id), digits);
}

void rest_vertex_id(size_t index, char *digits)
{
    snprintf(digits, REST_JOB_ID_LENGTH + 1, "%0*zx", REST_JOB_ID_LENGTH, index + 1);
}
