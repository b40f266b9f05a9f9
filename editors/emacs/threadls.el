;;; threadls.el --- Coding-agent chats through Eglot  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "30.1"))

;;; Commentary:

;; M-x threadls-chat opens the project's newest session, or with a prefix
;; argument a new one.  Type under the last heading.  C-c C-c sends, C-c C-k
;; interrupts, and C-c C-a offers all other actions.
;;
;; Eglot gives a buffer one server, so threadls is only that of chat files.

;;; Code:

(require 'eglot)

(defgroup threadls nil
  "Coding-agent sessions."
  :group 'tools)

(defcustom threadls-program "threadls"
  "The threadls binary."
  :type 'string)

(defun threadls--run (title)
  "Run the code action called TITLE."
  (eglot-execute (eglot-current-server)
                 (or (seq-find (lambda (action) (equal (plist-get action :title) title))
                               (eglot-code-actions (point) (point)))
                     (user-error "There is nothing to %s" (downcase title)))))

(defun threadls-send ()
  "Send what is typed under the last heading."
  (interactive)
  (threadls--run "Send"))

(defun threadls-interrupt ()
  "End the running turn."
  (interactive)
  (threadls--run "Interrupt"))

(defvar-keymap threadls-chat-mode-map
  "C-c C-c" #'threadls-send
  "C-c C-k" #'threadls-interrupt
  "C-c C-a" #'eglot-code-actions)

(define-derived-mode threadls-chat-mode text-mode "Threadls"
  "Major mode for a chat with a coding agent."
  (setq-local font-lock-defaults
              '((("^#+ .*" . font-lock-function-name-face)
                 ("^ +\\+.*" . 'success)
                 ("^ +-\\(?:[^ \n].*\\)?$" . 'error)
                 ("^>.*" . font-lock-comment-face)
                 ("^\\*[^*\n].*\\*$" . font-lock-comment-face)
                 ("\\*\\*[^*\n]+\\*\\*" . font-lock-warning-face)
                 ("`[^`\n]+`" . font-lock-constant-face))
                t)
              ;; The store has the transcript, so these files would only be stale copies.
              create-lockfiles nil
              backup-inhibited t)
  (auto-save-mode -1)
  (visual-line-mode)
  (eglot-ensure))

(defconst threadls--chat-files "/chats/eglot/[^/]+\\.md\\'")

(add-to-list 'auto-mode-alist (cons threadls--chat-files #'threadls-chat-mode))
(add-to-list 'eglot-server-programs
             `((threadls-chat-mode :language-id "markdown")
               . ,(lambda (&rest _) (list threadls-program "serve"))))

;; A chat holds text from agents, which must not set variables.
(add-to-list 'inhibit-local-variables-regexps threadls--chat-files)

;;;###autoload
(defun threadls-chat (&optional new)
  "Open this project's newest session, or with NEW a new one."
  (interactive "P")
  (let* ((default-directory (if-let* ((project (project-current))) (project-root project) default-directory))
         (path (with-temp-buffer
                 (unless (zerop (apply #'call-process threadls-program nil t nil
                                       "chat" "--editor" "eglot" (and new '("--new"))))
                   (user-error "%s" (string-trim (buffer-string))))
                 (string-trim (buffer-string))))
         (open (find-buffer-visiting path)))
    (when open                          ; It is ahead of the file, and need not read that.
      (with-current-buffer open (set-visited-file-modtime)))
    (pop-to-buffer (or open (find-file-noselect path)))
    (goto-char (1- (point-max)))))

;;;###autoload
(defun threadls-ask (start end)
  "Save this file, and name the lines from START to END in the chat's draft."
  (interactive "r")
  (unless buffer-file-name (user-error "This buffer has no file"))
  (save-buffer)
  (let ((mention (format "About @\"%s\":%d-%d: " buffer-file-name
                         (line-number-at-pos start t)
                         (line-number-at-pos (max start (1- end)) t))))
    (threadls-chat)
    (unless (bolp) (insert "\n"))
    (insert mention)))

(provide 'threadls)
;;; threadls.el ends here
