// Names from clients, models and drivers are arbitrary bytes. These mend them in place.
#pragma once

// Replaces each byte that is not part of valid UTF-8 with '?'. NULL is left alone.
void text_make_utf8(char *text);

// The same, and control characters become spaces.
void text_make_one_line(char *text);
