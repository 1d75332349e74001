// A run of under a millisecond takes less time than waking the server twice, or than reading a
// neighbour's upload. So while others use the daemon, the server escorts a camera with such runs:
// from just before one is due until it is answered, it polls, and other connections wait. An
// escort begins with a rehearsal.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Without this there are no escorts. It needs cores to spare.
void escort_start(void (*start_rehearsal)(uint64_t connection, uint64_t deadline_ns));

// For any frame from a connection whose runs are not high, and for work that outlasts a high run.
void escort_note_neighbour(void);
// For a high run.
void escort_note_arrival(uint64_t connection, uint64_t now_ns);
void escort_note_result(uint64_t connection, uint64_t now_ns);

bool escort_is_under_way(void);
