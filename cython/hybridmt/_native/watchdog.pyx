"""Terminates a worker process when its parent process has exited."""

import os

from posix.types cimport pid_t
from posix.unistd cimport _exit, getppid, usleep

from libc.stdint cimport intptr_t


cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass

    int pthread_create(
        pthread_t* thread, void* attributes, void* (*routine)(void*) noexcept nogil, void* argument
    )
    int pthread_detach(pthread_t thread)


cdef enum:
    POLL_INTERVAL_MICROSECONDS = 100_000
    ORPHAN_EXIT_STATUS = 1


cdef void* exit_when_orphaned(void* parent_pid) noexcept nogil:
    """Wait until the parent process id differs from `parent_pid`, then exit without cleanup."""
    while getppid() == <pid_t><intptr_t>parent_pid:
        usleep(POLL_INTERVAL_MICROSECONDS)
    _exit(ORPHAN_EXIT_STATUS)
    return NULL


def start_watchdog(pid_t parent_pid):
    """Start a thread that terminates this process once `parent_pid` is no longer its parent.

    The thread is native and never takes the GIL, so it also works while an extension module holds
    the GIL. Linux's PR_SET_PDEATHSIG is no alternative: it fires when the thread that started the
    process exits, even if the parent process continues.
    """
    cdef pthread_t thread
    cdef int error_number = pthread_create(
        &thread, NULL, exit_when_orphaned, <void*><intptr_t>parent_pid
    )
    if error_number:
        raise OSError(error_number, os.strerror(error_number))
    pthread_detach(thread)
