"""The source's five schedules, fitted as it fits them: by descent on a penalised error."""
