--- @meta
-- The parts of docs/protocol.md that the plugin reads.

--- @class threadls.Settings
--- @field agent? string
--- @field model? string
--- @field effort? string
--- @field mode? string

--- @class threadls.Session : threadls.Settings
--- @field id string
--- @field agent string
--- @field cwd string
--- @field title string
--- @field status string
--- @field createdAt string
--- @field updatedAt string
--- @field lastSeq integer
--- @field epoch integer
--- @field turnId? string
--- @field totals { turns: integer, usage: threadls.Usage }
--- @field context? { tokens: integer, window?: integer }
--- @field queue { turnId: string, seq: integer, title: string, held: boolean }[]
--- @field approvals threadls.Approval[]
--- @field background { callId: string, title: string }[]
--- @field file? string
--- @field worktree? { path: string, origin: string }
--- @field rewinds? threadls.Rewind[]
--- @field reviewSeq? integer
--- @field preset? string
--- @field parentId? string
--- @field labels? { name: string, text: string }[]
--- @field workflow? { name: string, finished: boolean }
--- @field error? string

--- @class threadls.Usage
--- @field inputTokens integer
--- @field outputTokens integer
--- @field costUsd? number

--- @class threadls.Event
--- @field sessionId string
--- @field seq integer
--- @field at string
--- @field type string
--- @field turnId? string
--- @field parentCallId? string
--- @field data table

--- @class threadls.Delta
--- @field sessionId string
--- @field itemId string
--- @field parentCallId? string
--- @field kind string
--- @field offset integer In UTF-16 units.
--- @field text string

--- @class threadls.Approval
--- @field approvalId string
--- @field kind string
--- @field title string
--- @field detail? string
--- @field diff? string
--- @field reason? string
--- @field rules? threadls.Rule[]
--- @field unsaved? string[]
--- @field childId? string
--- @field questions? threadls.Question[]
--- @field blob? threadls.Blob
--- @field moreBlobs? threadls.Blob[]

--- @class threadls.Rule
--- @field tool? string
--- @field command? string
--- @field prefix? string
--- @field path? string
--- @field leaveSandbox? boolean

--- @class threadls.Question
--- @field id string
--- @field text string
--- @field options { label: string, description?: string }[]
--- @field multiple? boolean
--- @field secret? boolean

--- @class threadls.Blob
--- @field id string
--- @field size integer
--- @field field? string

--- @class threadls.Location
--- @field path string
--- @field line? integer

--- @class threadls.Step
--- @field text string
--- @field status string

--- @class threadls.Inventory
--- @field hooks threadls.Part[]
--- @field skills threadls.Part[]
--- @field presets threadls.Part[]
--- @field servers threadls.Part[]
--- @field workflows threadls.Part[]
--- @field extensions threadls.Extension[]
--- @field problem? string

--- @class threadls.Part
--- @field name string
--- @field description string
--- @field status string
--- @field reason? string
--- @field file? string
--- @field extension? string

--- @class threadls.Extension : threadls.Part
--- @field file string
--- @field enabled boolean
--- @field brings string[]
--- @field digest string

--- @class threadls.Rewind
--- @field toSeq integer
--- @field seq integer

--- @class threadls.Changes
--- @field cwd string
--- @field files threadls.ChangedFile[]
--- @field comments threadls.Draft[]
--- @field warnings string[]

--- @class threadls.Draft
--- @field commentId string
--- @field path string
--- @field line integer
--- @field endLine integer
--- @field text string
--- @field reverted? boolean

--- @class threadls.BlamedLine
--- @field sessionId string
--- @field turn integer
--- @field seq integer
--- @field prompt? string
--- @field agent string
--- @field at string

--- @class threadls.ChangedFile
--- @field path string
--- @field status string
--- @field oldPath? string
--- @field binary? boolean
--- @field unsaved? boolean
--- @field hunks threadls.Hunk[]

--- @class threadls.Hunk
--- @field id string
--- @field state string
--- @field line integer
--- @field inserted integer
--- @field removed integer
--- @field diff string

--- @class threadls.Restored
--- @field files { path: string, status: string, byCommand?: boolean }[]
--- @field skipped threadls.SkippedFile[]
--- @field turns integer
--- @field prompt? string
--- @field warnings string[]
--- @field summary string

--- @class threadls.SkippedFile
--- @field path string
--- @field reason string
--- @field canChoose boolean
--- @field partly? boolean
