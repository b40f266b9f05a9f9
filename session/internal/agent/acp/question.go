package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// Each agent asks questions in a way of its own. No mode or rule answers one.

// choose puts to the user the options of a request for permission, which is how Kimi Code asks.
func (c *conversation) choose(id json.RawMessage, text string, options []sdk.PermissionOption, skip sdk.PermissionOptionId) {
	question := transcript.Question{ID: "choice", Text: text}
	for _, o := range options {
		question.Options = append(question.Options, transcript.Option{Label: o.Name})
	}
	c.await(id, agent.Request{Kind: transcript.ApprovalQuestion, Questions: []transcript.Question{question}}, func(reply agent.Reply) {
		answer := strings.Join(reply.Answers[question.ID], ", ")
		if i := slices.IndexFunc(options, func(o sdk.PermissionOption) bool { return o.Name == answer }); i >= 0 && reply.Allow {
			c.answer(id, options[i].OptionId)
			return
		}
		if words := cmp.Or(answer, reply.Reason); words != "" {
			c.denials = append(c.denials, fmt.Sprintf("To your question %q, the user said: %s", text, words))
		}
		c.answer(id, skip)
	})
}

// askForQwen asks the questions that Qwen Code attaches to a request for permission.
func (c *conversation) askForQwen(id json.RawMessage, list tape.Value, submit, skip sdk.PermissionOptionId) {
	var questions []transcript.Question
	for q := range list.Items() {
		question := transcript.Question{ID: strconv.Itoa(len(questions)), Text: q.Get("question").Str(), Multiple: q.Get("multiSelect").Bool()}
		for o := range q.Get("options").Items() {
			question.Options = append(question.Options, transcript.Option{Label: o.Get("label").Str(), Description: o.Get("description").Str()})
		}
		questions = append(questions, question)
	}
	c.await(id, agent.Request{Kind: transcript.ApprovalQuestion, Questions: questions}, func(reply agent.Reply) {
		if !reply.Allow {
			c.answer(id, skip)
			return
		}
		answers := object{}
		for key, given := range reply.Answers {
			answers[key] = strings.Join(given, ", ")
		}
		c.conn.send(object{"id": id, "result": object{"outcome": object{"outcome": "selected", "optionId": submit}, "answers": answers}})
	})
}

// askForCursor serves cursor/ask_question.
func (c *conversation) askForCursor(id json.RawMessage, params tape.Value) {
	var questions []transcript.Question
	optionIDs := map[[2]string]string{} // By question and label.
	for q := range params.Get("questions").Items() {
		question := transcript.Question{ID: q.Get("id").Str(), Text: q.Get("prompt").Str(), Multiple: q.Get("allowMultiple").Bool()}
		for o := range q.Get("options").Items() {
			question.Options = append(question.Options, transcript.Option{Label: o.Get("label").Str()})
			optionIDs[[2]string{question.ID, o.Get("label").Str()}] = o.Get("id").Str()
		}
		questions = append(questions, question)
	}
	c.await(id, agent.Request{Kind: transcript.ApprovalQuestion, Questions: questions}, func(reply agent.Reply) {
		if !reply.Allow {
			c.conclude(id, object{"outcome": "skipped", "reason": reply.Reason})
			return
		}
		answers, inWords, allOffered := []object{}, "The user answered:", true
		for _, q := range questions {
			var selected []string
			for _, label := range reply.Answers[q.ID] {
				optionID, offered := optionIDs[[2]string{q.ID, label}]
				selected, allOffered = append(selected, optionID), allOffered && offered
			}
			answers = append(answers, object{"questionId": q.ID, "selectedOptionIds": selected})
			inWords += fmt.Sprintf("\n%s %s", q.Text, strings.Join(reply.Answers[q.ID], ", "))
		}
		if allOffered {
			c.conclude(id, object{"outcome": "answered", "answers": answers})
		} else { // Only a reason has room for the user's own words.
			c.conclude(id, object{"outcome": "skipped", "reason": inWords})
		}
	})
}

// askByForm serves elicitation/create, as OpenCode 2 uses it: a field for each question, and one with "_custom" for other answers.
func (c *conversation) askByForm(id json.RawMessage, params tape.Value) {
	const custom = "_custom"
	var questions []transcript.Question
	values := map[[2]string]string{} // By question and label.
	named := map[string]bool{}       // The fields. The parameters do not outlive their line.
	for name, field := range params.Get("requestedSchema").Get("properties").Members() {
		named[name] = true
		question := transcript.Question{ID: name, Text: field.Get("description").Or(field.Get("title")).Or(params.Get("message")).Str(), Multiple: field.Get("type").Is("array")}
		for o := range field.Get("oneOf").Or(field.Get("items").Get("anyOf")).Items() {
			label := o.Get("title").Or(o.Get("const")).Str()
			question.Options = append(question.Options, transcript.Option{Label: label, Description: o.Get("description").Str()})
			values[[2]string{question.ID, label}] = o.Get("const").Str()
		}
		if !strings.HasSuffix(question.ID, custom) {
			questions = append(questions, question)
		}
	}
	c.await(id, agent.Request{Kind: transcript.ApprovalQuestion, Questions: questions}, func(reply agent.Reply) {
		if !reply.Allow {
			c.turn.denied = true
			c.conn.send(object{"id": id, "result": object{"action": "decline"}})
			return
		}
		content := object{}
		for _, q := range questions {
			var chosen, own []string
			for _, answer := range reply.Answers[q.ID] {
				if value, offered := values[[2]string{q.ID, answer}]; offered || !named[q.ID+custom] {
					chosen = append(chosen, cmp.Or(value, answer))
				} else {
					own = append(own, answer)
				}
			}
			if own != nil {
				content[q.ID+custom] = strings.Join(own, ", ")
			}
			if chosen != nil && q.Multiple {
				content[q.ID] = chosen
			} else if chosen != nil {
				content[q.ID] = chosen[0]
			}
		}
		c.conn.send(object{"id": id, "result": object{"action": "accept", "content": content}})
	})
}

// proposeForCursor serves cursor/create_plan.
func (c *conversation) proposeForCursor(id json.RawMessage, params tape.Value) {
	c.await(id, agent.Request{Kind: transcript.ApprovalPlan, Plan: params.Get("plan").Or(params.Get("overview")).Str()}, func(reply agent.Reply) {
		if reply.Allow {
			c.conclude(id, object{"outcome": "accepted"})
		} else {
			c.conclude(id, object{"outcome": "rejected", "reason": reply.Reason})
		}
	})
}
