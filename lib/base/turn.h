// Jobs run on threads of their own, and take turns at the device. A job takes its turn when it
// first needs the compute queue, and leaves it before it waits or works on the host.
//
// These calls go to the scheduler that the calling thread has adopted. On any other thread they do
// nothing. A thread must not hold a lock that another job may need when it takes its turn.
#pragma once

#include "lib/base/monitor.h"

// Of the jobs that began before this one and use the device. They come first when memory is short.
typedef enum { SENIORS_NONE, SENIORS_SHORT, SENIORS_LONG } Seniors;

typedef struct {
    Monitor monitor; // Its context is that of the functions too.
    void (*take)(void *context);
    void (*leave)(void *context);
    bool (*is_up)(void *context);
    bool (*make_room)(void *context);
    Seniors (*seniors)(void *context);
} Scheduler;

// The scheduler must last until the thread adopts NULL.
void turn_adopt(const Scheduler *scheduler);

// Waits for the turn, unless the thread has it.
void turn_take(void);
void turn_leave(void);
// Whether the thread has the turn, and another job should get it now.
bool turn_is_up(void);
// Fails if the job is to stop.
bool turn_go_on(Error *error);

// For a job that lacks memory. Waits until a later job has ended or given way, and returns false if
// there is none, or if the lack is a lasting one. `lack` may be NULL.
bool turn_make_room(const Error *lack);
Seniors turn_seniors(void);

// Leaves the turn, and sleeps until this time of system_seconds unless the work is cancelled first.
bool turn_sleep_until(const Monitor *monitor, double seconds, Error *error);
