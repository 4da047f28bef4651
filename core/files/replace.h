/* Writing a file so that a full disk or a kill leaves the old one whole. */
#ifndef CORE_REPLACE_H
#define CORE_REPLACE_H

#include <ivyc/types.h>
#include <stdio.h>

/* Gives the file's contents. It need not check its writes. */
typedef ivyc_status (*file_writer)(FILE *file, const void *user);

/* Writes a temporary file beside `path` and renames it over that. A symbolic link is followed, and
 * an old file's permissions are kept. If `durable`, the data reach the disk before the rename. */
ivyc_status replace_file(const char *path, bool durable, file_writer write, const void *user);

#endif
