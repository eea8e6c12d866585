# Builds the page into the command. Included by the Makefile.

D3_SHARE := $(if $(wildcard $(BUNDLE)/share/nodejs/d3-zoom),$(BUNDLE),/usr)/share
export D3_SHARE
PAGE_OBJECTS := $(call objects,report/html/page.S) $(call sanitized,report/html/page.S)

$(BUILD)/page.html: $(wildcard $(addprefix report/html/*.,html css js awk)) | packages-present
	@mkdir -p $(@D)
	@echo "inline  $@"
	@awk -v folder=report/html -v share=$(D3_SHARE) -f report/html/inline.awk report/html/page.html >$@.part
	@mv $@.part $@

$(PAGE_OBJECTS): $(BUILD)/page.html
$(PAGE_OBJECTS): private LANGUAGE += -DHTML_PAGE='"$(BUILD)/page.html"'
