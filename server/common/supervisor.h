// Telling systemd how the daemon is, if systemd has asked for that. See sd_notify(3).
#pragma once

void supervisor_tell(const char *state);
