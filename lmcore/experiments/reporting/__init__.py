"""From records to findings: intervals, verdicts and their wording."""
