"""Production traces: sampled, then graded, audited and published like any rollouts."""
