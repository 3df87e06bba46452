# Adds up the logs of a test run: each Check test counts, and each other program or script as one.
FNR == 1 { is_suite = 0; suite_failures = 0 }

/^[0-9]+%: Checks: [0-9]+, Failures: [0-9]+, Errors: [0-9]+$/ {
    is_suite = 1
    suite_failures += $5 + $7
    passed += $3 - $5 - $7
    failed += $5 + $7
}

# The last line, from Automake's driver. A suite can fail with no failed test, as on a leak.
/(PASS|FAIL|SKIP|ERROR) [^ ]+ \(exit status: [0-9]+\)$/ {
    if ($(NF - 4) ~ /SKIP$/)
        skipped++
    else if ($(NF - 4) !~ /PASS$/)
        failed += suite_failures == 0
    else if (!is_suite)
        passed++
}

# `status` is that of the whole run, which also fails in the build or in the checks after installing.
END {
    if (status != 0 && failed == 0)
        failed = 1
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
