"""These patterns, in RE2's syntax, match the ISO 8601 dates that exported graphs accept."""

# The groups are year, month, day, hours, minutes and seconds, then the zone's sign and digits.
# Databases write a zone as +02, or as +00:19:32 for a time before there were zones.
ISO_DATE = (
    r"(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    r"(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?"
    r"(?:Z|([+-])((?:[01]\d|2[0-3])(?:[0-5]\d|(?::[0-5]\d){0,2})))?)?"
)
# A date that matches the first of these is real only if it also matches the second.
PAST_MONTHS_END = r"\d{4}-(02-(29|3)|(0[469]|11)-31).*"
LEAP_DAY = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29.*"
