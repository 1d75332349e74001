#include "daemon/base/text.h"

#include <stdint.h>

// The length of the character at `bytes`, or 0 if it is not valid.
static int character_length(const unsigned char *bytes)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code < least[length] || code > 0x10ffff || (code & ~0x7ffU) == 0xd800 ? 0 : length;
}

void text_make_utf8(char *text)
{
    while (text && *text) {
        const int length = character_length((const unsigned char *)text);
        if (length == 0)
            *text = '?';
        text += length;
    }
}

void text_make_printable(char *text, unsigned char filler)
{
    text_make_utf8(text);
    for (unsigned char *byte = (unsigned char *)text; byte && *byte; byte++) {
        if (byte[0] == 0xc2 && byte[1] < 0xa0) // U+0080 to U+009F
            byte[0] = byte[1] = filler;
        else if (*byte < 0x20 || *byte == 0x7f)
            *byte = filler;
    }
}
