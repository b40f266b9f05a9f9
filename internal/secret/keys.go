package secret

import "strings"

// A keyFormat is a kind of key that its prefix gives away.
type keyFormat struct {
	prefixes string // Apart by spaces.
	least    int    // The fewest bytes after the prefix.
	symbols  string // What they may be besides letters and digits.
	wordlike bool   // Ordinary names begin like this too, so the rest must look random.
}

const (
	urlSafe = "_-"
	base64  = "+/="
)

var keyFormats = []keyFormat{
	// Models
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1-", 16, urlSafe, false}, // Anthropic, OpenAI, OpenRouter
	{"sk- sk_ xai- nvapi- tvly- csk- pcsk_ lsv2_", 20, urlSafe, true},        // OpenAI's imitators, xAI, NVIDIA, Tavily, Cerebras, Pinecone, LangSmith
	{"hf_ api_org_ pplx- gsk_ r8_", 30, "", false},                           // Hugging Face, Perplexity, Groq, Replicate
	{"ABSK bedrock-api-key-", 28, base64, true},                              // Bedrock

	// Clouds
	{"AKIA ASIA ABIA ACCA A3T LTAI", 16, "", true},               // AWS, Alibaba
	{"AIza GOCSPX- ya29. 1//0", 24, "_-.", false},                // Google
	{"AQVN HRKU- tk-us- fo1_ sha256~ dnkey-", 32, urlSafe, true}, // Yandex, Heroku, Scalingo, Fly, OpenShift, Defined Networking
	{"fm1a_ fm1r_ fm2_", 40, base64 + urlSafe, false},            // Fly
	{"doo_v1_ dop_v1_ dor_v1_ dapi sbp_ nfp_", 32, "-", true},    // DigitalOcean, Databricks, Supabase, Netlify
	{"v1.0-", 100, "-", false},                                   // Cloudflare
	{"pscale_tkn_ pscale_oauth_ pscale_pw_", 32, "_-.=", false},  // PlanetScale
	{"sm_aat_ sm_pat_ sm_sat_ sb_secret_", 16, urlSafe, false},   // SettleMint, Supabase
	{"tskey-", 20, "-", true},                                    // Tailscale

	// Code, packages and builds
	{"ghp_ gho_ ghu_ ghs_ ghr_", 20, "", false}, // GitHub
	{"github_pat_", 30, "_", false},
	{"glpat- glrt- gldt- glptt- glcbt- glffct- glft- glimt- glagent- gloas- glsoat- GR1348941", 20, "_-.", false}, // GitLab
	{"npm_ rubygems_ CLOJARS_ AKCp cmVmd", 30, "", false},                                                         // The last two are Artifactory's
	{"pypi-AgE dckr_pat_ ATATT ATBB", 24, "_-=", false},                                                           // PyPI, Docker, Atlassian
	{"sgp_ squ_ sqp_ sqa_ pul- ico- pnu_ rdme_ PMAK-", 32, urlSafe, true},                                         // Sourcegraph, Sonar, Pulumi, Infracost, Prefect, ReadMe, Postman
	{"API-", 26, "", true},         // Octopus
	{"pat. sat.", 66, "_-.", true}, // Harness

	// Vaults
	{"hvs. hvb. hvr. dp.pt. dp.st. dp.sa. dp.ct.", 24, "_-.", true},   // HashiCorp, Doppler
	{"ops_eyJ AGE-SECRET-KEY-1", 40, base64 + urlSafe, false},         // 1Password, age
	{"$2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2", 30, "./$=,+", true}, // The hashes of passwords
	{"scauth_ authress_", 50, "_-.+/=", true},

	// Monitoring
	{"glc_ glsa_ eyJrIjoi sntrys_ sntryu_", 32, base64 + "_", true}, // Grafana, Sentry
	{"NRAK- NRII- NRJS-", 19, "-", false},                           // New Relic
	{"dt0c01.", 80, ".", false},                                     // Dynatrace

	// Messages
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xoxe.xoxb- xoxe.xoxp- xapp-", 10, "-", false}, // Slack
	{"SG.", 60, "_-.=", true},                      // SendGrid
	{"xkeysib- EAAA EAAM EAAC", 40, urlSafe, true}, // Brevo, Square, Facebook

	// Payments and shipping
	{"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", 10, "", false},    // Stripe
	{"sq0atp- sq0csp- FLWSECK- FLWSECK_TEST-", 12, urlSafe, false},                     // Square, Flutterwave
	{"shpat_ shpca_ shppa_ shpss_ shippo_live_ shippo_test_ EZAK EZTK", 32, "", false}, // Shopify, Shippo, EasyPost
	{"duffel_live_ duffel_test_ access-sandbox- access-development- access-production-", 36, "_-=", true},

	// Others: Linear, Notion, Adobe, Frame.io, Typeform, Figma, 42, and a JWT that is encoded again
	{"lin_api_ ntn_ p8e- fio-u- tfp_ figd_ s-s4t2ud- s-s4t2af- ZXlK", 32, "_-=", true},
	{"sl.", 130, "_-.=", true}, // Dropbox
}

// A keyShape is a kind of key that is told by how its parts follow each other.
type keyShape struct {
	marks   string // Each is a part that a key may have, apart by spaces.
	symbols string
	fits    func(before, after string) bool
}

var keyShapes = []keyShape{
	{".atlasv1.", "_-=", func(before, after string) bool { return len(after) >= 60 }},                                   // Terraform
	{"_mmk", "_", func(before, _ string) bool { return len(before) == 36 }},                                             // MaxMind
	{":AA", urlSafe, func(before, after string) bool { return isDigit(at(before, len(before)-1)) && len(after) == 33 }}, // Telegram
	{"-us", "", func(before, after string) bool { return isHex(before, 32) && after != "" && all(after, isDigit) }},     // Mailchimp
	{"key-", "", func(before, after string) bool { return before == "" && isHex(after, 32) }},                           // Mailgun
	{"4b1d", "", func(before, after string) bool { return before == "" && len(after) == 38 && !isHex(after, 38) }},      // ClickHouse
	{"A3-", "-", func(before, after string) bool { // 1Password
		return before == "" && len(after) >= 36 && len(after) <= 37 && at(after, 6) == '-' && after == strings.ToUpper(after)
	}},
	{"SK0 SK1 SK2 SK3 SK4 SK5 SK6 SK7 SK8 SK9 SKa SKb SKc SKd SKe SKf", "", func(before, after string) bool { // Twilio
		return before == "" && isHex(after, 31)
	}},
	{"7Q~ 8Q~", "_-.~", func(before, after string) bool { return len(before) >= 3 && len(after) >= 31 }}, // Microsoft Entra
}

func isHex(s string, n int) bool {
	return len(s) == n && strings.Trim(s, "0123456789abcdefABCDEF") == ""
}

func keyFinders() (finders []finder) {
	for _, format := range keyFormats {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			finders = append(finders, finder{trigger: prefix, find: func(sc *scanner, i int) { format.find(sc, i, i+len(prefix)) }})
		}
	}
	for _, shape := range keyShapes {
		for mark := range strings.FieldsSeq(shape.marks) {
			finders = append(finders, finder{trigger: mark, find: func(sc *scanner, i int) { shape.find(sc, i, i+len(mark)) }})
		}
	}
	return append(finders, finder{trigger: "pat", find: findAirtableToken})
}

func (f keyFormat) find(sc *scanner, start, body int) {
	s := sc.s
	if !startsWord(s, start) {
		return
	}
	seen := s[body:runEnd(head(s, body+glance), body, f.symbols)]
	isCapitalKey := f.least == 16 && len(seen) <= 20 && seen == strings.ToUpper(seen) // One of AWS may have no digit.
	if len(seen) < f.least || isFiller(seen) || f.wordlike && !looksRandom(seen) && !isCapitalKey {
		return
	}
	// Within base64, such as an image's, a short prefix turns up by chance.
	if isAlnum(s[body-1]) && oneOf(at(s, start-1), "+/") && start-runStart(s, start, glance, "+/") > 100 {
		return
	}
	sc.hide(start, start+len(strings.TrimRight(s[start:runEnd(s, body, f.symbols)], ".")))
}

func (k keyShape) find(sc *scanner, mark, body int) {
	start, end := runStart(sc.s, mark, 48, k.symbols), runEnd(head(sc.s, body+glance/2), body, k.symbols)
	if k.fits(sc.s[start:mark], sc.s[body:end]) {
		sc.hide(start, end)
	}
}

func findAirtableToken(sc *scanner, i int) {
	const id, key = 17, 64
	if s := sc.s; at(s, i+id) == '.' && all(s[i:i+id], isAlnum) && isHex(head(s[i+id+1:], key), key) {
		sc.hide(i, i+id+1+key)
	}
}
