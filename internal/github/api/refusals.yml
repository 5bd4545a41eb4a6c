# GitHub's refusals, and what mends each. The first whose text is part of GitHub's message counts, in any letter case,
# since that wording is no contract.
- says: [not permitted to create or approve pull requests]
  remedy: >-
    Turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General
    (the organization's, if it is greyed out), or set app_id and app_private_key.
- says: [draft pull requests are not supported]
  remedy: >-
    This repository's plan has no draft pull requests. Open the pull request from the branch yourself, or make the
    repository public or change its plan.
- says: [no commits between]
  remedy: The base branch already holds this work, so there is nothing to review.
- says: [base invalid]
  remedy: Set base to a branch that exists.
- says: [head invalid]
  remedy: The branch is gone from GitHub. Push it again.
- says: [only be requested from collaborators]
  remedy: List only collaborators, and teams with access to the repository, in pr_reviewers.
- says: [requested from pull request author]
  remedy: Take the token's own user out of pr_reviewers.
- says: [issues are disabled, issues has been disabled]
  remedy: Turn on "Issues" under Settings > General > Features, or set issue to a pull request.
- says: [is locked]
  remedy: Unlock the conversation.
- says: [was archived]
  remedy: Unarchive the repository under Settings > General.
- says: [saml enforcement]
  remedy: Authorize the token for the organization's single sign-on.
- says: [ip allow list]
  remedy: Add the runner's address to the organization's IP allow list.
- says: [are not allowed on this repository]
  remedy: Allow a merge method under Settings > General > Pull Requests.
- says: [stacked PRs via this endpoint, part of a stack]
  remedy: Unstack it on its page, and Salvage keeps the order itself. Or merge the stack there.
- says: [merge queue]
  remedy: Mark the pull request ready, and add it to the merge queue on its page.
- says: [required status check]
  remedy: Select "Approve workflows to run" if the pull request shows it, and let the checks pass.
- says: [certificate]
  remedy: Add the server's certificate authority to the system's, or name its file in SSL_CERT_FILE.
