// The output of a job. Only log.c knows its layout.
#pragma once

typedef struct job_log job_log;

job_log *log_open(void);
void log_append(job_log *log, const char *line);
void log_close(job_log *log);
