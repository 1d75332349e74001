#include "proto/rhythm.h"

#include <math.h>

enum { STEADY_INTERVALS = 3 };
// As parts of the period: how far an interval may be off, and the most that is kept free on either
// side of an arrival.
static const double TOLERANCE = 0.25, MAX_MARGIN = 0.06;
static const double LEARNING_RATE = 0.125, MIN_MARGIN_NS = 200e3, MIN_PERIOD_NS = 4e6,
                    MAX_PERIOD_NS = 1e9;

void rhythm_note(struct rhythm *rhythm, uint64_t now_ns)
{
    const double error_ns = (double)(now_ns - rhythm->last_ns) - rhythm->period_ns;
    rhythm->last_ns = now_ns;
    if (fabs(error_ns) <= TOLERANCE * rhythm->period_ns) {
        rhythm->period_ns += LEARNING_RATE * error_ns;
        rhythm->jitter_ns += LEARNING_RATE * (fabs(error_ns) - rhythm->jitter_ns);
        rhythm->steady += rhythm->steady < 2 * STEADY_INTERVALS;
    } else if (rhythm->steady > STEADY_INTERVALS) {
        rhythm->steady--; // a late frame does not break the pace
    } else {
        *rhythm = (struct rhythm){.last_ns = now_ns, .period_ns = rhythm->period_ns + error_ns};
    }
}

static bool is_steady(const struct rhythm *rhythm)
{
    return rhythm->steady >= STEADY_INTERVALS && rhythm->period_ns >= MIN_PERIOD_NS &&
           rhythm->period_ns <= MAX_PERIOD_NS;
}

static double margin_ns(const struct rhythm *rhythm)
{
    return fmin(3 * rhythm->jitter_ns + MIN_MARGIN_NS, MAX_MARGIN * rhythm->period_ns);
}

uint64_t rhythm_earliest(const struct rhythm *rhythm, double max_early_ns)
{
    if (!is_steady(rhythm))
        return 0;
    return rhythm->last_ns + (uint64_t)(rhythm->period_ns - fmin(margin_ns(rhythm), max_early_ns));
}

uint64_t rhythm_clash(const struct rhythm *rhythm, uint64_t now_ns, double end_ns)
{
    if (!is_steady(rhythm))
        return 0;
    const double due_ns = (double)rhythm->last_ns + rhythm->period_ns;
    // Waiting for one that is late costs little, since it usually comes.
    const double give_up_ns = due_ns + TOLERANCE * rhythm->period_ns;
    return end_ns > due_ns - margin_ns(rhythm) && (double)now_ns < give_up_ns
               ? (uint64_t)give_up_ns + 1
               : 0;
}

void cameras_note_arrival(struct camera cameras[MAX_CAMERAS], uint64_t connection, uint64_t now_ns)
{
    struct camera *own = cameras;
    for (struct camera *other = own; other < cameras + MAX_CAMERAS && own->connection != connection;
         other++)
        if (other->connection == connection || other->rhythm.last_ns < own->rhythm.last_ns)
            own = other;
    if (own->connection != connection)
        *own = (struct camera){.connection = connection};
    rhythm_note(&own->rhythm, now_ns);
}
