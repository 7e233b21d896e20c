"""The GraphQL that woodlot sends to GitHub. Apart from the fragments and mutations, each is a field of a repository."""

CHECKS = """
fragment checks on StatusCheckRollupContextConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    ... on CheckRun {
      name status conclusion databaseId detailsUrl title summary
      checkSuite { app { slug } workflowRun { databaseId event workflow { id name } } }
    }
    ... on StatusContext { context state description targetUrl }
  }
}"""
SUITES = """
fragment suites on CheckSuiteConnection {
  pageInfo { hasNextPage endCursor }
  nodes { status conclusion workflowRun { databaseId event url workflow { id name } } }
}"""
PULL = """pull%(number)d: pullRequest(number: %(number)d) {
  state headRefOid baseRefName mergeable reviews { totalCount }
  commits(last: 1) { nodes { commit {
    oid
    statusCheckRollup { contexts(first: 100) { ...checks } }
    checkSuites(first: 100) { ...suites }
  } } }
  baseRef {
    refUpdateRule { requiredStatusCheckContexts }
    rules(first: 100) { nodes { parameters {
      ... on RequiredStatusChecksParameters { requiredStatusChecks { context } }
    } } }
  }
  mergeQueueEntry { id }
  timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { nodes {
    ... on RemovedFromMergeQueueEvent { id reason beforeCommit {
      oid
      statusCheckRollup { contexts(first: 100) { ...checks } }
      checkSuites(first: 100) { ...suites }
    } }
  } }
}"""
MORE_CHECKS = """object(oid: $commit) {
  ... on Commit { statusCheckRollup { contexts(first: 100, after: $after) { ...checks } } }
}"""
MORE_SUITES = """object(oid: $commit) {
  ... on Commit { checkSuites(first: 100, after: $after) { ...suites } }
}"""
OPEN_PULLS = """pullRequests(headRefName: $branch, states: OPEN, first: 100) {
  nodes {
    id number url body baseRefName headRepositoryOwner { login }
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) { nodes {
      ... on RemovedFromMergeQueueEvent { id }
    } }
  }
}"""
THREADS = """pullRequest(number: $number) {
  latestOpinionatedReviews(first: 100) { nodes { state author { login } body } }
  reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved path line originalLine diffSide
      comments(first: 100) { nodes { databaseId author { login } body } } }
  }
}"""
EDIT = """mutation WoodlotEdit($id: ID!, $body: String!) {
  updatePullRequest(input: {pullRequestId: $id, body: $body}) { clientMutationId }
}"""
MOVE = """mutation WoodlotMove($id: ID!, $base: String!) {
  updatePullRequest(input: {pullRequestId: $id, baseRefName: $base}) { clientMutationId }
}"""
ISSUE = """issue(number: $number) {
  url title state author { login } body
  comments(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { author { login } body } }
}"""
LABELLED = """issues(labels: [$label], states: OPEN, first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { number url }
}"""
