"""The schedules with calendar terms, fitted by Gibbs sampling."""
