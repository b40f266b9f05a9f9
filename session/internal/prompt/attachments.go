package prompt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/picture"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/editors"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A request is an attachment that has yet to be read.
type request struct {
	wire.Attachment
	namedBy transcript.Naming
}

func requestsOf(attachments []wire.Attachment) (requests []request) {
	for _, a := range attachments {
		r := request{Attachment: a}
		if a.Text == nil && a.Data == nil {
			r.namedBy = transcript.NamedByPath
		}
		requests = append(requests, r)
	}
	return requests
}

func (r Reader) expand(path string) string { return r.Setup.Env.Expand(r.Setup.Project.Dir, path) }

func (r Reader) readAll(requests []request) (all []transcript.Attachment, err error) {
	rules := policy.Policy{Rules: slices.Concat(r.Setup.Config.Rules(), r.Rules), Workspace: r.Setup.Project.Dir, Home: r.Setup.Env.Home()}
	for _, a := range requests {
		if a.Path != "" {
			path := r.expand(a.Path)
			if denial, forbidden := rules.Forbids(transcript.ToolStarted{Name: "attachment", Kind: transcript.KindRead, Locations: []transcript.Location{{Path: path}}}); forbidden {
				return nil, fault.New(fault.Denied, "%s cannot be attached, because of the rule: %s. Leave it out of the prompt", vendors.Short(rules.Workspace, path), denial.Rules[0])
			}
		}
		content, err := r.read(a.Attachment)
		if err != nil {
			return nil, err
		}
		if content.Type == transcript.AttachImage && !r.Traits.Images {
			return nil, fault.New(fault.Unsupported, "%s takes no images", r.Traits.Title)
		}
		content.NamedBy = a.namedBy
		all = append(all, content)
	}
	return all, nil
}

func (r Reader) read(a wire.Attachment) (read transcript.Attachment, err error) {
	read = transcript.Attachment{Type: transcript.AttachFile, StartLine: a.StartLine, EndLine: cmp.Or(a.EndLine, a.StartLine)}
	if a.Path != "" {
		read.Path = r.expand(a.Path)
	}
	name := cmp.Or(a.Path, "an attachment")
	switch {
	case a.Type != "" && !slices.Contains([]transcript.AttachmentType{transcript.AttachFile, transcript.AttachSelection, transcript.AttachImage}, a.Type):
		return read, fault.New(fault.InvalidInput, "an attachment's type must be file, selection or image, not %q", a.Type)
	case a.StartLine < 0 || read.EndLine < a.StartLine || a.StartLine == 0 && a.EndLine != 0:
		return read, fault.New(fault.InvalidInput, "the lines %d to %d of %s are not a selection; lines count from 1", a.StartLine, a.EndLine, name)
	case a.Text != nil:
		read.Data = []byte(*a.Text)
	case a.Data != nil:
		read.Data = a.Data
	case a.Path == "":
		return read, fault.New(fault.InvalidInput, "an attachment needs a path, text or data")
	default:
		if read.Data, err = r.Editors.Read("attachment", read.Path); err != nil {
			return read, err
		}
		if a.StartLine > 0 {
			lines := slices.Collect(strings.Lines(string(read.Data)))
			if a.StartLine > len(lines) {
				return read, fault.New(fault.InvalidInput, "%s has no line %d", name, a.StartLine)
			}
			read.EndLine = min(read.EndLine, len(lines))
			read.Data = []byte(strings.Join(lines[a.StartLine-1:read.EndLine], ""))
		}
	}
	mimeType := vendors.ImageType(read.Data)
	switch {
	case len(read.Data) > editors.MaxFileBytes:
		return read, editors.TooLarge(name)
	case a.Text == nil && mimeType != "":
		read.Type, read.MimeType, read.Data = transcript.AttachImage, mimeType, picture.Bare(mimeType, read.Data)
	case a.Type == transcript.AttachImage, slices.Contains(read.Data, 0):
		return read, fault.New(fault.InvalidInput, "%s is neither text nor a PNG, JPEG, GIF or WebP image", name)
	case a.Type == transcript.AttachSelection, a.StartLine > 0:
		read.Type = transcript.AttachSelection
	}
	return read, nil
}
