// Names from clients, models and drivers are arbitrary bytes. These mend them in place.
#pragma once

// Replaces each byte that is not part of valid UTF-8 with '?'. NULL is left alone.
void text_make_utf8(char *text);

// The same, and the bytes of control characters become `filler`.
void text_make_printable(char *text, unsigned char filler);

static inline void text_make_one_line(char *text)
{
    text_make_printable(text, ' ');
}
