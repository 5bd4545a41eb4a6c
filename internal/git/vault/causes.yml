# Why an exchange with the remote failed, and what mends it. Each sign is tied to the start or the end of its line, where
# no name stands.

# These are read in what the remote said of a ref that it did not take. The first that matches decides, so a hook that
# prints the words of a fault has still refused.
rejections:
  - {cause: refused-workflow, line: '^refusing to allow an? [\w ]+ to create or update workflow'}
  - {cause: refused-secret, line: '^(github push protection|push cannot contain secrets)'}
  - {cause: refused-unsigned, line: '^(error: )?commits must have verified signatures'}
  - {cause: refused-shallow, line: '^shallow update not allowed$'}
  - {cause: refused-by-rule, line: '^(error: GH0(06|13):|push declined due to repository rule|protected branch)'}
  - {cause: refused, line: '^((pre-receive )?hook|push) declined'}
  - &full {cause: disk-full, line: '[:.] (no space left on device|out of diskspace)$'}
  - {cause: checked-out, line: '^(branch is currently checked out|deletion of the current branch prohibited)$'}
  - {cause: ref-in-the-way, line: '^((error: )?cannot lock ref|refname conflict|directory file conflict)'}
  - {cause: forbidden, line: '^permission denied$'}
  - {cause: unreachable, line: '^(internal server error$|unable to determine if workflow can be .* due to timeout)'}

# These are read in git's own lines. An HTTP status comes first: git follows any with "hung up".
failures:
  - {cause: unauthorized, status: '401'}
  - {cause: unauthorized, line: '^fatal: (authentication failed|could not read (username|password))'}
  - {cause: forbidden, status: '403'}
  - {cause: unreachable, status: '5\d\d|408|429'}
  - {cause: refused, status: '4\d\d'}
  - *full
  - {cause: unreachable, line: '^(fatal: unable to access:|error: RPC failed;|fatal: remote error: internal server)'}
  - {cause: unreachable, line: '^(fatal|error|fetch-pack|send-pack): (the remote end hung up|early EOF|unexpected disconnect)'}
  - {cause: unreachable, line: '^fatal: protocol error: bad pack header|: connection (reset by peer|timed out)$'}

remedies:
  refused-workflow: >-
    GitHub refuses the workflow files of the work's base, and no newer base has helped.
    Run again, or use a GitHub App with the Workflows permission (app_id and app_private_key).
  refused-secret: >-
    Push protection found a secret. Remove it from the work in the bundle, or allow it at the address that GitHub gives.
  refused-lfs: Check the repository's LFS quota, and that the token may upload to its LFS server.
  refused-unsigned: >-
    A rule requires signed commits. Set sign_commits to true, and use the job's token or a GitHub App.
    Or exclude the branches salvage/** from the rule.
  refused-by-rule: Exclude the branches salvage/** from the ruleset or branch protection, or let the token bypass it.
  checked-out: "Switch the repository to another branch: Salvage never changes the one that is checked out."
  ref-in-the-way: A branch named salvage, or one below the task's, is in the way. Rename or delete it.
  disk-full: Free disk space.
  unauthorized: >-
    The token is wrong or has expired.
    An App token from an earlier step lasts an hour: pass app_id and app_private_key instead.
  unreachable: The remote could not be reached. Fetch the work from the bundle, or run again.
